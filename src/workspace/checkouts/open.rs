//! What a task leaves on disk, and taking it away again.

use std::path::PathBuf;

use super::Checkouts;
use crate::error::Result;
use crate::git::{Revision, Worktree};
use crate::sys::files;
use crate::task::{Task, TaskId};

/// A checkout that is the user's to try a task in.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Opened {
    pub worktree: Worktree,
    head: Revision,
}

fn note(id: TaskId) -> String {
    format!("opened/{id}")
}

impl Checkouts<'_> {
    pub fn opened(&self, id: TaskId) -> Result<Option<Opened>> {
        let opened: Option<Opened> = self.workspace.ledger.store.note(&note(id))?;
        Ok(opened.filter(|opened| opened.worktree.path.is_dir()))
    }

    pub async fn has_edits(&self, opened: &Opened) -> Result<bool> {
        Ok(!opened.worktree.is_intact(&self.workspace.repository)
            || opened
                .worktree
                .differs_from(&opened.head.commit, &self.caches())
                .await?)
    }

    /// The project's folder in a checkout of the task's work, and whether that is its newest work.
    /// A checkout that the user has edited stays as it is.
    pub async fn open_checkout(&self, task: &Task) -> Result<(PathBuf, bool)> {
        let head = task.tip().clone();
        let worktree = match self.opened(task.id)? {
            Some(opened) if opened.head == head || self.has_edits(&opened).await? => {
                return Ok((self.project_in(&opened.worktree), opened.head == head));
            }
            Some(opened) => {
                opened
                    .worktree
                    .restore(&head.commit, &self.caches())
                    .await?;
                opened.worktree
            }
            None => {
                files::create_private_dir(&self.root()?)?;
                let path = self.root()?.join(format!("open-t{}", task.id));
                let worktree = self
                    .workspace
                    .repository
                    .add_worktree(&path, &head.commit)
                    .await?;
                worktree.reset(&head.commit, &[]).await?;
                worktree
            }
        };
        let folder = self.project_in(&worktree);
        self.workspace
            .ledger
            .store
            .set_note(&note(task.id), &Opened { worktree, head })?;
        Ok((folder, true))
    }
}
