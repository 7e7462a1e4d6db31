//! Having tasks worked while the user waits.

use super::refuse;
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

/// Waits for the task to come to rest, and fails unless it has a result. Call it within [`attend`].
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
    let reason = task
        .reason()
        .map(|it| format!(": {it}"))
        .unwrap_or_default();
    refuse(
        &task,
        format_args!("is {}{reason}", task.state()),
        format!("`squad-oc task show {id}` says what to do"),
    )
}
