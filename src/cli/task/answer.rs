use super::run_flags::QueueFlags;
use crate::actions::tasks;
use crate::cli::common::parse_id;
use crate::error::Result;
use crate::task::TaskId;
use crate::workspace::Workspace;

/// Answer a task's question
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A number from `task list`
    #[arg(value_parser = parse_id)]
    id: TaskId,
    /// Your answer
    text: String,
    #[command(flatten)]
    flags: QueueFlags,
}

pub async fn run(workspace: &Workspace, args: Args, json: bool) -> Result<()> {
    args.flags.validate()?;
    let task = tasks::answer(workspace, args.id, &args.text).await?;
    args.flags.resume(workspace, &task, json).await
}
