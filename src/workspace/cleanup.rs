//! Removing what a finished task leaves on disk.

use super::Workspace;
use crate::error::Result;
use crate::git::Repository;
use crate::sys::files;
use crate::task::{Event, Task, TaskId};

/// Removes what finished tasks leave on disk.
#[derive(Clone, Copy)]
pub struct Cleanup<'w> {
    pub(super) workspace: &'w Workspace,
}

impl Cleanup<'_> {
    /// Bytes that cleaning it would free.
    pub fn footprint(&self, id: TaskId) -> Result<u64> {
        let places = [self.workspace.checks().check_log(id)].into_iter().chain(
            self.workspace
                .checkouts()
                .opened(id)?
                .map(|opened| opened.worktree.path),
        );
        let entries = places.flat_map(walkdir::WalkDir::new).flatten();
        let on_disk: u64 = entries
            .filter_map(|entry| entry.metadata().ok())
            .map(|about| about.len())
            .sum();
        Ok(on_disk + self.workspace.ledger.detail_bytes(id)?)
    }

    /// Why cleaning it would lose something of the user's.
    pub async fn reason_to_keep(&self, task: &Task) -> Result<Option<String>> {
        if let Some(opened) = self.workspace.checkouts().opened(task.id)?
            && (self.workspace.checkouts().has_edits(&opened).await?
                || opened
                    .worktree
                    .has_strays(&self.workspace.checkouts().caches())
                    .await?)
        {
            return Ok(Some(format!(
                "{} has your edits or ignored files",
                opened.worktree.path.display()
            )));
        }
        let ours = self
            .workspace
            .branches()
            .may_move_branch(task, task.tip())
            .await?;
        Ok((!ours).then(|| format!("{} is checked out, or has your commits", task.branch)))
    }

    /// Removes its branch, refs, logs and checkout. Its record and history stay.
    pub async fn clean(&self, task: &Task) -> Result<()> {
        if let Some(opened) = self.workspace.checkouts().opened(task.id)? {
            files::remove(&opened.worktree.path)?;
            files::remove(&opened.worktree.git_dir)?;
        }
        let private = ["base", "head", "undo"]
            .map(|kind| self.workspace.branches().private_ref(kind, task.id));
        let branch = task
            .head
            .as_ref()
            .map(|_| format!("refs/heads/{}", task.branch));
        let fetched = branch.as_deref().map(Repository::fetched_as);
        self.workspace
            .repository
            .delete_refs(private.into_iter().chain(branch).chain(fetched))
            .await?;
        files::remove(&self.workspace.checks().check_log(task.id))?;
        self.workspace.ledger.forget_details(task.id)?;
        self.workspace
            .ledger
            .record(task.id, Event::Cleaned)
            .map(drop)
    }
}
