use super::list::ListedTask;
use crate::actions::tasks::Proposal;
use crate::cli::common::{SandboxFlag, parse_id};
use crate::error::Result;
use crate::task::TaskId;
use crate::ui;
use crate::workspace::Workspace;

/// Open a pull request of a task's own change, replayed on the remote's default branch and checked again
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A number from `task list`
    #[arg(value_parser = parse_id)]
    id: TaskId,
    #[command(flatten)]
    sandbox: SandboxFlag,
}

pub async fn run(workspace: &Workspace, args: &Args, json: bool) -> Result<()> {
    ui::busy("Fetching the default branch");
    let proposal = Proposal::begin(workspace, args.id).await?;
    super::run_flags::work_here(workspace, &[args.id], args.sandbox.options()).await?;
    ui::busy("Opening the pull request");
    let task = proposal.publish().await?;
    match task.pr {
        Some(number) if !json => ui::line(format_args!("{}#{number}", proposal.repository())),
        _ => ui::json(&ListedTask::of(&task)),
    }
}
