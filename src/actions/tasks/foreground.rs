//! Having tasks worked while the user waits.

use crate::error::Result;
use crate::runner::{RunnerClient, show_progress};
use crate::task::{Task, TaskId};
use crate::workspace::Workspace;

/// Runs `work` while the client's tasks are worked and their progress is shown.
pub async fn run_with_progress<'w, T>(
    client: &'w RunnerClient<'w>,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let progress = show_progress(client)?;
    tokio::select! {
        outcome = client.during(work) => outcome,
        Err(error) = progress => Err(error),
    }
}

/// Has the task worked, and fails unless it ends with a result. Call it within [`run_with_progress`].
pub async fn result_of(
    workspace: &Workspace,
    client: &RunnerClient<'_>,
    id: TaskId,
) -> Result<Task> {
    client.request(id)?;
    client.settled().await?;
    let task = workspace.ledger.get(id)?;
    if task.has_result() {
        return Ok(task);
    }
    let reason = task.reason().map_or(String::new(), |it| format!(": {it}"));
    let hint = format!("`squad-oc task show {id}` says what to do");
    task.refuse(format!("is {}{reason}", task.state()), hint)
}
