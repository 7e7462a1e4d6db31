use super::start::How;
use crate::actions::tasks;
use crate::error::{Error, Result};
use crate::runner::{RunnerClient, work_in_background};
use crate::task::{State, TaskId};
use crate::workspace::Workspace;

/// Work tasks until each is ready or needs you
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The tasks to work [default: every unfinished local task]
    #[arg(value_name = "ID", value_parser = super::parse_id)]
    ids: Vec<TaskId>,
    #[command(flatten)]
    how: How,
    /// Be the process that --detach starts
    #[arg(long, hide = true)]
    in_background: bool,
}

pub async fn run(workspace: &Workspace, args: &Args, json: bool) -> Result<()> {
    let ids = chosen(workspace, &args.ids)?;
    if args.in_background {
        let client = RunnerClient::new(workspace, args.how.options())?;
        ids.iter().try_for_each(|id| client.request(*id))?;
        let (worked, pruned) = tokio::join!(work_in_background(&client), tasks::prune(workspace));
        return worked.and(pruned);
    }
    if ids.is_empty() {
        return super::list::print_or(
            &[],
            json,
            "No task is queued. Add one with `squad-oc task add TITLE`.",
        );
    }
    args.how.work_and_list(workspace, &ids, json).await
}

fn chosen(workspace: &Workspace, ids: &[TaskId]) -> Result<Vec<TaskId>> {
    if let Some(issue) = workspace
        .ledger
        .get_all(ids)?
        .iter()
        .find_map(|task| task.issue)
    {
        return Err(
            Error::new(format!("that task belongs to issue #{issue}")).hint(format!(
                "run `squad-oc watch --execute --once --issue {issue}`"
            )),
        );
    }
    if !ids.is_empty() {
        return Ok(ids.to_vec());
    }
    let unfinished = workspace.ledger.in_states(&State::UNFINISHED)?;
    Ok(unfinished
        .iter()
        .filter(|task| task.issue.is_none() && task.turn().is_none())
        .map(|task| task.id)
        .collect())
}
