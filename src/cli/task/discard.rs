use crate::actions::tasks;
use crate::cli::common::parse_id;
use crate::error::Result;
use crate::task::TaskId;
use crate::workspace::Workspace;

/// Set tasks aside; `task retry` brings one back until `task clean` has run
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A number from `task list`
    #[arg(value_name = "ID", value_parser = parse_id, required = true)]
    ids: Vec<TaskId>,
}

pub fn run(workspace: &Workspace, args: &Args, json: bool) -> Result<()> {
    let mut discarded = Vec::new();
    for task in workspace.ledger.get_all(&args.ids)? {
        discarded.push(tasks::discard(workspace, task.id)?);
    }
    super::list::print(&discarded, json)
}
