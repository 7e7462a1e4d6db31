//! Edits that lie in a checkout and are not committed yet.

use std::time::{Duration, Instant};

use super::Workspace;
use super::pool::{Pool, Purpose};
use crate::error::{Error, Result};
use crate::task::TaskId;

const PATIENCE: Duration = Duration::from_secs(60);

impl Workspace {
    /// Takes up what a killed runner left: partial work is committed, and its steps are due again.
    pub(super) async fn recover(&self, pool: &Pool<'_>) -> Result<()> {
        self.interrupt_running()?;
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
            let pool = Pool::new(self, Purpose::Work, 0)?;
            let is_held = pool.abandoned().iter().any(|(_, owner, _)| *owner == id);
            if !is_held || self.ledger.get(id)?.running.is_some() {
                return Ok(());
            }
            if let Some(_runner) = self.elect()? {
                return self.recover(&Pool::new(self, Purpose::Work, 0)?).await;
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
}
