//! Which tasks are wanted, and by which living commands.

use std::path::PathBuf;

use super::Workspace;
use crate::error::Result;
use crate::sys::files;
use crate::sys::lock::Lock;
use crate::task::{Task, TaskId, WaitKind};

impl Workspace {
    /// A requester holds a lock on this file for as long as it lives.
    pub(super) fn sign_of_life(&self, requester: &str) -> PathBuf {
        self.state_dir.join("requesters").join(requester)
    }

    pub(super) fn forget_dead_requesters(&self) -> Result<()> {
        for requester in self.ledger.requesters()? {
            let sign = self.sign_of_life(&requester);
            if Lock::try_acquire(&sign)?.is_some() {
                self.ledger.withdraw(&requester)?;
                files::remove(&sign)?;
            }
        }
        Ok(())
    }

    /// Tasks that a runner has still to do something about, for requesters whose names start so.
    pub(super) fn under_way(&self, requester: &str) -> Result<Vec<Task>> {
        let mut tasks = Vec::new();
        for task in self.ledger.requested(requester)? {
            if self.has_step_ahead(&task)? {
                tasks.push(task);
            }
        }
        Ok(tasks)
    }

    /// Whether it waits for tasks that all have their results by now.
    pub(super) fn is_released(&self, task: &Task) -> Result<bool> {
        Ok(task
            .wait()
            .is_some_and(|wait| wait.kind == WaitKind::Dependency)
            && self
                .ledger
                .get_all(&task.after)?
                .iter()
                .all(Task::has_result))
    }

    /// Whether a living command is having any task worked.
    pub fn is_busy(&self) -> Result<bool> {
        self.forget_dead_requesters()?;
        Ok(!self.under_way("")?.is_empty())
    }

    /// Whether a living command is having the task, or one that it waits for, worked.
    pub fn is_moving(&self, id: TaskId) -> Result<bool> {
        self.forget_dead_requesters()?;
        let task = self.ledger.get(id)?;
        for task in self.ledger.ancestors(&task)?.iter().chain([&task]) {
            if self.ledger.is_requested(task.id)? && self.has_step_ahead(task)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn has_step_ahead(&self, task: &Task) -> Result<bool> {
        Ok(task.is_under_way() || self.is_released(task)?)
    }
}
