use super::run_flags::QueueFlags;
use crate::actions::tasks;
use crate::cli::common::parse_id;
use crate::error::Result;
use crate::task::TaskId;
use crate::workspace::Workspace;

/// Queue a task again with more rounds, keeping its work; also brings back a stopped or discarded one
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A number from `task list`
    #[arg(value_parser = parse_id)]
    id: TaskId,
    /// What to do differently
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    #[command(flatten)]
    flags: QueueFlags,
}

pub async fn run(workspace: &Workspace, args: Args, json: bool) -> Result<()> {
    args.flags.validate()?;
    let task = tasks::retry(workspace, args.id, args.note).await?;
    args.flags.resume(workspace, &task, json).await
}
