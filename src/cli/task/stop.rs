use crate::actions::tasks;
use crate::cli::common::parse_id;
use crate::error::Result;
use crate::task::TaskId;
use crate::workspace::Workspace;

/// Stop tasks, keeping their work so far; `task retry` goes on with one
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A number from `task list`
    #[arg(value_name = "ID", value_parser = parse_id, required_unless_present = "all")]
    ids: Vec<TaskId>,
    /// Every unfinished local task, and the background runner
    #[arg(long, conflicts_with = "ids")]
    all: bool,
}

pub fn run(workspace: &Workspace, args: &Args, json: bool) -> Result<()> {
    let mut stopped = if args.all {
        tasks::stop_all(workspace)?
    } else {
        Vec::new()
    };
    for task in workspace.ledger.get_all(&args.ids)? {
        stopped.push(tasks::stop(workspace, task.id)?);
    }
    super::list::print_or(&stopped, json, "No task was running or queued.")
}
