use super::start::Then;
use crate::actions::tasks;
use crate::error::Result;
use crate::task::TaskId;
use crate::workspace::Workspace;

/// Answer a task's question
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A number from `task list`
    #[arg(value_parser = super::parse_id)]
    id: TaskId,
    /// Your answer
    text: String,
    #[command(flatten)]
    then: Then,
}

pub async fn run(workspace: &Workspace, args: Args, json: bool) -> Result<()> {
    args.then.validate()?;
    let task = tasks::answer(workspace, args.id, &args.text).await?;
    args.then.resume(workspace, &task, json).await
}
