//! What a task leaves on disk, and taking it away again.

use std::path::PathBuf;

use super::Workspace;
use crate::error::Result;
use crate::git::{Repository, Revision, Worktree};
use crate::sys::files;
use crate::task::{Event, Task, TaskId};

/// A checkout that is the user's to try a task in.
#[derive(serde::Serialize, serde::Deserialize)]
struct Opened {
    worktree: Worktree,
    head: Revision,
}

fn note(id: TaskId) -> String {
    format!("opened/{id}")
}

impl Workspace {
    fn opened(&self, id: TaskId) -> Result<Option<Opened>> {
        let opened: Option<Opened> = self.ledger.store.note(&note(id))?;
        Ok(opened.filter(|opened| opened.worktree.path.is_dir()))
    }

    async fn has_edits(&self, opened: &Opened) -> Result<bool> {
        Ok(!opened.worktree.is_intact(&self.repository)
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
                files::create_private_dir(&self.checkouts_dir()?)?;
                let path = self.checkouts_dir()?.join(format!("open-t{}", task.id));
                let worktree = self.repository.add_worktree(&path, &head.commit).await?;
                worktree.reset(&head.commit, &[]).await?;
                worktree
            }
        };
        let folder = self.project_in(&worktree);
        self.ledger
            .store
            .set_note(&note(task.id), &Opened { worktree, head })?;
        Ok((folder, true))
    }

    pub(super) fn project_in(&self, worktree: &Worktree) -> PathBuf {
        worktree
            .path
            .join(&self.repository.prefix)
            .components()
            .collect()
    }

    /// Bytes that cleaning it would free.
    pub fn footprint(&self, id: TaskId) -> Result<u64> {
        let places = [self.check_log(id)]
            .into_iter()
            .chain(self.opened(id)?.map(|opened| opened.worktree.path));
        let entries = places.flat_map(walkdir::WalkDir::new).flatten();
        let on_disk: u64 = entries
            .filter_map(|entry| entry.metadata().ok())
            .map(|about| about.len())
            .sum();
        Ok(on_disk + self.ledger.detail_bytes(id)?)
    }

    /// Why cleaning it would lose something of the user's.
    pub async fn keeps(&self, task: &Task) -> Result<Option<String>> {
        if let Some(opened) = self.opened(task.id)?
            && (self.has_edits(&opened).await?
                || opened.worktree.has_strays(&self.caches()).await?)
        {
            return Ok(Some(format!(
                "{} has your edits or ignored files",
                opened.worktree.path.display()
            )));
        }
        let ours = self.may_move_branch(task, task.tip()).await?;
        Ok((!ours).then(|| format!("{} is checked out, or has your commits", task.branch)))
    }

    /// Removes its branch, refs, logs and checkout. Its record and history stay.
    pub async fn clean(&self, task: &Task) -> Result<()> {
        if let Some(opened) = self.opened(task.id)? {
            files::remove(&opened.worktree.path)?;
            files::remove(&opened.worktree.git_dir)?;
        }
        let private = ["base", "head", "undo"].map(|kind| self.private_ref(kind, task.id));
        let branch = task
            .head
            .as_ref()
            .map(|_| format!("refs/heads/{}", task.branch));
        let fetched = branch.as_deref().map(Repository::fetched_as);
        self.repository
            .delete_refs(private.into_iter().chain(branch).chain(fetched))
            .await?;
        files::remove(&self.check_log(task.id))?;
        self.ledger.forget_details(task.id)?;
        self.ledger.record(task.id, Event::Cleaned).map(drop)
    }
}
