//! Answering, retrying, stopping and discarding.

use super::{refuse, require_local};
use crate::error::{Error, Result};
use crate::task::{Event, Hold, NeedKind, State, Task, TaskId};
use crate::workspace::Workspace;

pub async fn answer(workspace: &Workspace, id: TaskId, text: &str) -> Result<Task> {
    let task = workspace.ledger.get(id)?;
    if text.trim().is_empty() {
        return Err(Error::usage("the answer is empty").hint("say which option, or what to do"));
    }
    if !task.is_asking() {
        return refuse(
            &task,
            "has asked you nothing",
            format!("to tell it something: `squad-oc task retry {id} --note TEXT`"),
        );
    }
    retry(workspace, id, Some(text.into())).await
}

/// Grants more rounds. A task that was stopped or discarded comes back with its work.
pub async fn retry(workspace: &Workspace, id: TaskId, note: Option<String>) -> Result<Task> {
    let (task, note) = (
        workspace.ledger.get(id)?,
        note.filter(|note| !note.trim().is_empty()),
    );
    require_local(&task)?;
    let need = task.need().map(|need| need.kind);
    match task.state() {
        _ if need == Some(NeedKind::Question) && note.is_none() => {
            return refuse(
                &task,
                "asks a question",
                format!("`squad-oc task answer {id} TEXT` answers it"),
            );
        }
        state @ (State::Ready | State::Done) if note.is_none() => {
            return refuse(
                &task,
                format_args!("is {state}"),
                "say what else you want with --note",
            );
        }
        State::Ready | State::Done | State::NeedsYou | State::Stopped | State::Discarded => {}
        State::Merged => return refuse(&task, "is merged", "add a new task"),
        state => {
            return refuse(
                &task,
                format_args!("is {state}"),
                format!("wait for it, or `squad-oc task stop {id}` first"),
            );
        }
    }
    // The user's files must never enter the history of a task that is published or began at `--from`.
    if need == Some(NeedKind::BaseFails) && task.published.is_none() && task.from.is_none() {
        workspace.branches().follow_working_tree(&task).await?;
    }
    workspace.ledger.record(id, Event::Granted { note })
}

/// A running step is aborted, and its edits are kept.
pub async fn stop(workspace: &Workspace, id: TaskId) -> Result<Task> {
    let task = workspace.ledger.get(id)?;
    match task.state() {
        State::Stopped => Ok(task),
        state if State::UNFINISHED.contains(&state) => workspace.ledger.record(
            id,
            Event::Held(Hold::Stopped {
                reason: "by you".into(),
            }),
        ),
        state => refuse(
            &task,
            format_args!("is {state}"),
            "there is nothing to stop",
        ),
    }
}

/// Every local task that has a step left, and the background runner too.
pub async fn stop_all(workspace: &Workspace) -> Result<Vec<Task>> {
    let mut stopped = Vec::new();
    for task in workspace
        .ledger
        .in_states(&State::UNFINISHED)?
        .iter()
        .filter(|task| task.issue.is_none())
    {
        stopped.push(stop(workspace, task.id).await?);
    }
    workspace.requests().dismiss_idle_runner()?;
    Ok(stopped)
}

pub async fn discard(workspace: &Workspace, id: TaskId) -> Result<Task> {
    let task = workspace.ledger.get(id)?;
    require_local(&task)?;
    if task.state() == State::Merged {
        return refuse(
            &task,
            "is merged",
            format!("`squad-oc task merge {id} --undo` takes it out of your files"),
        );
    }
    workspace.ledger.record(
        id,
        Event::Held(Hold::Discarded {
            reason: "by you".into(),
        }),
    )
}

/// `id`, and the tasks that wait for it.
pub fn with_dependents(workspace: &Workspace, id: TaskId) -> Result<Vec<TaskId>> {
    let mut ids = vec![id];
    // A task has a higher id than any that it waits for.
    for task in workspace.ledger.in_states(&[State::Waiting])? {
        if task.after.iter().any(|earlier| ids.contains(earlier)) {
            ids.push(task.id);
        }
    }
    Ok(ids)
}
