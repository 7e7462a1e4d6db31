//! What a user can do to a task, from any front door.

mod add;
mod clean;
mod github;
mod merge;
pub mod plan;
mod steer;

pub use add::{Order, add};
pub use clean::{clean, prune};
pub use github::{Proposal, file_issues};
pub use merge::{MergeOptions, Merged, merge, undo_merge};
pub use steer::{answer, discard, retry, stop, stop_all, with_dependents};

use crate::error::{Error, Result};
use crate::task::Task;

fn refuse<T>(task: &Task, why: impl std::fmt::Display, hint: impl Into<String>) -> Result<T> {
    Err(Error::new(format!("task {} {why}", task.id)).hint(hint))
}

/// An issue's task is steered on GitHub, where everyone can see it.
fn require_local(task: &Task) -> Result<()> {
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
