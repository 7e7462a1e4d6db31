use super::run_flags::RunFlags;
use crate::actions::tasks;
use crate::cli::common::parse_id;
use crate::error::Result;
use crate::runner::{RunnerClient, work_in_background};
use crate::task::{TaskAction, TaskId, USER};
use crate::workspace::Workspace;

/// Work tasks until each is ready or needs you
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The tasks to work [default: every unfinished local task]
    #[arg(value_name = "ID", value_parser = parse_id)]
    ids: Vec<TaskId>,
    #[command(flatten)]
    flags: RunFlags,
    /// Be the process that --detach starts
    #[arg(long, hide = true)]
    in_background: bool,
}

pub async fn run(workspace: &Workspace, args: &Args, json: bool) -> Result<()> {
    for task in workspace.ledger.get_all(&args.ids)? {
        task.permit(USER, TaskAction::Run)?;
    }
    let ids = match args.ids[..] {
        [] => tasks::queue(workspace)?,
        _ => args.ids.clone(),
    };
    if args.in_background {
        let client = RunnerClient::new(workspace, args.flags.options())?;
        ids.iter().try_for_each(|id| client.request(*id))?;
        let (worked, pruned) = tokio::join!(work_in_background(&client), tasks::prune(workspace));
        return worked.and(pruned);
    }
    if ids.is_empty() {
        let if_none = "No task is queued. Add one with `squad-oc task add TITLE`.";
        return super::list::print_or(&[], json, if_none);
    }
    let tasks = args.flags.work(workspace, &ids).await?;
    let printed = super::list::print(&tasks, json);
    args.flags.require_results(&tasks).and(printed)
}
