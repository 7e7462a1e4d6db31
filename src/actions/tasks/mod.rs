//! What a user can do to a task, from any front door.

mod add;
mod board;
mod clean;
mod control;
mod deed;
mod foreground;
mod merge;
pub mod plan;
mod pull_request;
pub mod summary;
mod wait;

pub use add::{Order, add};
pub use board::{Board, Group, Row};
pub use clean::{clean, prune};
pub use control::{answer, discard, retry, stop, stop_all, with_dependents};
pub use deed::Deed;
pub use foreground::{result_of, run_with_progress};
pub use merge::{MergeOptions, Merged, merge, undo_merge};
pub use pull_request::{Proposal, file_issues};
pub use summary::Summary;
pub use wait::{WAIT_SECONDS, time_limit, wait};

use crate::error::{Error, Result};
use crate::task::{Purpose, State, Task, TaskId};
use crate::workspace::Workspace;

pub(super) fn refuse<T>(
    task: &Task,
    why: impl std::fmt::Display,
    hint: impl Into<String>,
) -> Result<T> {
    Err(Error::new(format!("task {} {why}", task.id)).hint(hint))
}

/// An issue's task is steered on GitHub, where everyone can see it.
pub(super) fn require_local(task: &Task) -> Result<()> {
    match task.issue {
        Some(issue) => refuse(
            task,
            format_args!("belongs to issue #{issue}"),
            "reply to it, close it or merge its pull request on GitHub",
        ),
        None => require_kept(task),
    }
}

pub fn require_kept(task: &Task) -> Result<()> {
    if task.cleaned {
        return refuse(
            task,
            "has been cleaned away",
            "only `squad-oc task show` still knows it",
        );
    }
    Ok(())
}

/// Fails if its window has edited it since the delivery, which voids its checks and review.
pub(super) async fn require_unedited(workspace: &Workspace, id: TaskId) -> Result<()> {
    if workspace.checkouts().notice_edits(id).await? {
        return refuse(
            &workspace.ledger.get(id)?,
            "was edited after its delivery, which voids its checks and review",
            "its window must deliver it again",
        );
    }
    // The tasks whose work comes with it may have been edited too.
    let task = workspace.ledger.get(id)?;
    for part in task.gathered.keys() {
        workspace.checkouts().notice_edits(*part).await?;
    }
    Ok(())
}

/// Fails unless the task has changed files.
pub fn require_change(task: &Task) -> Result<()> {
    require_kept(task)?;
    if task.tip().tree == task.root.tree {
        return refuse(
            task,
            "has changed nothing",
            format!("`squad-oc task show {}` says where it stands", task.id),
        );
    }
    Ok(())
}

/// Fails if taking `task` would bring along work that the user has since turned down or had redone.
fn require_current_parts(workspace: &Workspace, task: &Task) -> Result<()> {
    let parts = workspace.branches().gathered_by(task)?;
    if task.purpose != Purpose::Whole && parts.iter().all(|part| part.state() == State::Merged) {
        return Ok(());
    }
    match parts
        .iter()
        .find(|part| !part.has_result() || part.rounds != task.gathered[&part.id])
    {
        None => Ok(()),
        Some(part) => {
            let since = if part.has_result() {
                "has been reworked since".into()
            } else {
                format!("is now {}", part.state())
            };
            let hint = "merge the tasks that you want one by one, earliest first; `task merge --force` takes it as it is";
            refuse(
                task,
                format_args!("holds the work of task {}, which {since}", part.id),
                hint,
            )
        }
    }
}
