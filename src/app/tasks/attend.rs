//! Having tasks worked while the user waits.

use super::refuse;
use crate::error::Result;
use crate::runner::{Crew, Workspace, show_progress};
use crate::task::{Task, TaskId};

/// Runs `work` while the crew's tasks are worked and their progress is shown.
pub async fn attend<'w, T>(crew: &'w Crew<'w>, work: impl Future<Output = Result<T>>) -> Result<T> {
    let progress = show_progress(crew)?;
    tokio::select! {
        outcome = crew.during(work) => outcome,
        Err(error) = progress => Err(error),
    }
}

/// Waits for the task to come to rest, and fails unless it has a result. Call it within [`attend`].
pub async fn result_of(workspace: &Workspace, crew: &Crew<'_>, id: TaskId) -> Result<Task> {
    crew.request(id)?;
    crew.settled().await?;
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
