use super::start::Then;
use crate::actions::tasks;
use crate::error::Result;
use crate::task::TaskId;
use crate::workspace::Workspace;

/// Queue a task again with more rounds, keeping its work; also brings back a stopped or discarded one
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A number from `task list`
    #[arg(value_parser = super::parse_id)]
    id: TaskId,
    /// What to do differently
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    #[command(flatten)]
    then: Then,
}

pub async fn run(workspace: &Workspace, args: Args, json: bool) -> Result<()> {
    args.then.validate()?;
    let task = tasks::retry(workspace, args.id, args.note).await?;
    args.then.resume(workspace, &task, json).await
}
