//! Edits that lie in a checkout and are not committed yet.

use std::time::{Duration, Instant};

use super::Checkouts;
use super::pool::{Pool, Purpose};
use crate::error::{Error, Result};
use crate::git::{Revision, Worktree};
use crate::task::{Event, Task, TaskId};

const PATIENCE: Duration = Duration::from_secs(60);

impl Checkouts<'_> {
    /// Takes up what a killed runner left: partial work is committed, and its steps are due again.
    pub async fn recover(&self, pool: &Pool<'_>) -> Result<()> {
        self.workspace.requests().interrupt_running()?;
        for (index, owner, worktree) in pool.abandoned() {
            // If this fails the checkout keeps its owner, and is set aside before it is reused.
            if self.save_partial(owner, &worktree).await.is_ok() {
                pool.set_owner(index, None)?;
            }
        }
        Ok(())
    }

    /// A stopped step takes a moment to be aborted and saved. Returns once that has happened.
    pub async fn await_saved(&self, id: TaskId) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let pool = Pool::new(self.workspace, Purpose::Work, 0)?;
            let is_held = pool.abandoned().iter().any(|(_, owner, _)| *owner == id);
            if !is_held || self.workspace.ledger.get(id)?.running.is_some() {
                return Ok(());
            }
            if let Some(_runner) = self.workspace.requests().elect()? {
                return self
                    .recover(&Pool::new(self.workspace, Purpose::Work, 0)?)
                    .await;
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
                self.workspace
                    .ledger
                    .record(id, Event::Saved(self.head_for(&task, &tree).await?))?;
            }
        }
        Ok(())
    }

    /// The files in `worktree`. An earlier round's log file is no change by itself.
    pub async fn tree_of(&self, task: &Task, worktree: &Worktree) -> Result<String> {
        worktree.unlock()?;
        let tree = worktree.tree(&self.never_committed()).await?;
        if let Some((log, _)) = self.workspace.memory().tracked_log(task).await?
            && self
                .workspace
                .repository
                .changed_paths(&task.base.tree, &tree)
                .await?
                == [log]
        {
            return Ok(task.base.tree.clone());
        }
        Ok(tree)
    }

    pub async fn head_for(&self, task: &Task, tree: &str) -> Result<Revision> {
        if tree == task.tip().tree {
            return Ok(task.tip().clone());
        }
        self.workspace
            .branches()
            .commit(task, tree, &task.parents)
            .await
    }
}
