//! The reasons to refuse a merge that need git or a run of the checks. `--force` skips them all.
//!
//! Those that follow from the task's state are in `task/permit.rs`.

use crate::error::Result;
use crate::git::Revision;
use crate::sys::lock::Lock;
use crate::task::{CheckOutcome, Purpose, State, Task, TaskId};
use crate::workspace::{RunOptions, Workspace};

/// Fails if the task's window has edited it since the delivery.
pub async fn require_unedited(workspace: &Workspace, id: TaskId) -> Result<()> {
    let is_edited = workspace.checkouts().notice_edits(id).await?;
    let task = workspace.ledger.get(id)?;
    if is_edited {
        let why = "was edited after its delivery, which voids its checks and review";
        return task.refuse(why, "its window must deliver it again");
    }
    // Record edits to the earlier tasks that it holds too, for `require_current_parts` to see.
    for part in task.gathered.keys() {
        workspace.checkouts().notice_edits(*part).await?;
    }
    Ok(())
}

/// Fails if `task` holds the work of an earlier task that the user has since rejected or had redone.
pub fn require_current_parts(workspace: &Workspace, task: &Task) -> Result<()> {
    let parts = workspace.branches().gathered_by(task)?;
    if task.purpose != Purpose::Whole && parts.iter().all(|part| part.state() == State::Merged) {
        return Ok(());
    }
    let is_stale = |part: &&Task| !part.has_result() || part.rounds != task.gathered[&part.id];
    let Some(part) = parts.iter().find(is_stale) else {
        return Ok(());
    };
    let since = if part.has_result() {
        "has been reworked since".into()
    } else {
        format!("is now {}", part.state())
    };
    let why = format!("holds the work of task {}, which {since}", part.id);
    let hint = "merge the tasks that you want one by one, earliest first; `task merge --force` takes it as it is";
    task.refuse(why, hint)
}

/// Fails if `task` is no longer as the ledger has it.
pub async fn require_unchanged(workspace: &Workspace, task: &Task) -> Result<()> {
    require_unedited(workspace, task.id).await?;
    let now = workspace.ledger.get(task.id)?;
    if now.tip() != task.tip() || now.state() != task.state() {
        let hint = "nothing was written; merge it again when it is ready";
        return task.refuse("changed while the merge was checked", hint);
    }
    Ok(())
}

/// Fails if a check fails on `merged_tree` and not on `before`. `situation` is for the message.
pub async fn require_passing_checks(
    workspace: &Workspace,
    lock: &Lock,
    task: &Task,
    before: &Revision,
    merged_tree: &str,
    situation: &str,
    no_sandbox: bool,
) -> Result<()> {
    // The task's own checks have passed on this very tree.
    if merged_tree == task.tip().tree {
        return Ok(());
    }
    let (git, checks) = (&workspace.repository, workspace.checks());
    let merged = git.private_commit(merged_tree, &[&before.commit]).await?;
    let options = RunOptions {
        no_sandbox,
        ..RunOptions::default()
    };
    let checking = checks.check_before_merge(lock, task, before, &merged, &options);
    let results = checking.await?;
    let Some(failed) = results.iter().find(|it| it.outcome == CheckOutcome::Failed) else {
        return Ok(());
    };
    let hint = format!(
        "your files are unchanged, and the output is in {}; add --force to merge all the same",
        checks.check_log(task.id).display()
    );
    task.refuse(format!("passes alone, but {situation} {failed}"), hint)
}
