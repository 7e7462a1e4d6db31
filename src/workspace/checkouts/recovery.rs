//! Edits that lie in a checkout and are not committed yet.

use std::time::{Duration, Instant};

use super::Checkouts;
use super::pool::{Pool, PoolKind};
use crate::error::{Error, Result};
use crate::git::Worktree;
use crate::task::{Event, Task, TaskId};

const PATIENCE: Duration = Duration::from_secs(60);

impl Checkouts<'_> {
    /// Cleans up after a runner that was killed: partial work is committed, and its steps are due again.
    pub async fn recover(&self, pool: &Pool<'_>) -> Result<()> {
        self.workspace.requests().interrupt_running()?;
        for (index, owner, worktree) in pool.with_unsaved_edits() {
            match self.save_partial(owner, &self.relocated(worktree)).await {
                Ok(()) => pool.set_owner(index, None)?,
                // The checkout keeps its owner, so its files are set aside before it is reused.
                Err(error) => {
                    self.workspace
                        .warn(owner, "partial work cannot be committed", &error);
                }
            }
        }
        Ok(())
    }

    /// A worktree's git folder is inside the repository's, so it moves when the project is renamed.
    fn relocated(&self, mut worktree: Worktree) -> Worktree {
        if let Some(name) = worktree.git_dir.file_name() {
            let all = self.workspace.repository.common_dir.join("worktrees");
            worktree.git_dir = all.join(name);
        }
        worktree
    }

    /// A stopped step takes a moment to be aborted and saved. Returns once that has happened.
    pub async fn await_saved(&self, id: TaskId) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let pool = Pool::new(self.workspace, PoolKind::Work, 0)?;
            let unsaved = pool.with_unsaved_edits();
            let is_held = unsaved.iter().any(|(_, owner, _)| *owner == id);
            if !is_held || self.workspace.ledger.get(id)?.running.is_some() {
                return Ok(());
            }
            if let Some(_runner) = self.workspace.requests().try_runner_lock()? {
                let pool = Pool::new(self.workspace, PoolKind::Work, 0)?;
                return self.recover(&pool).await;
            }
            if Instant::now() > deadline {
                return Err(
                    Error::new(format!("task {id} has edits that are not saved yet"))
                        .hint(format!("`squad-oc task log {id}` shows when they are")),
                );
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// Commits what an unfinished round has left in `worktree`.
    pub async fn save_partial(&self, id: TaskId, worktree: &Worktree) -> Result<()> {
        let task = self.workspace.ledger.get(id)?;
        if task.work_due {
            let tree = self.tree_of(&task, worktree).await?;
            if tree != task.tip().tree {
                let branches = self.workspace.branches();
                let head = branches.commit(&task, &tree, &task.parents).await?;
                self.workspace.ledger.record(id, Event::Saved(head))?;
            }
        }
        Ok(())
    }

    /// The files in `worktree`. If only an earlier round's log file differs from the base, that is no change.
    pub async fn tree_of(&self, task: &Task, worktree: &Worktree) -> Result<String> {
        worktree.unlock()?;
        let git = &self.workspace.repository;
        let tree = worktree.tree(&self.never_committed()).await?;
        if let Some((log, _)) = self.workspace.memory().log(task)
            && git.changed_paths(&task.base.tree, &tree).await? == [log]
        {
            return Ok(task.base.tree.clone());
        }
        Ok(tree)
    }
}
