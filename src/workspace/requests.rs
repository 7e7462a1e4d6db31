//! Which tasks are requested, by which running commands, and which process is the runner.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::error::Result;
use crate::ledger::{Key, Ledger, Note};
use crate::sys::files;
use crate::sys::lock::Lock;
use crate::task::{Event, State, Task, TaskId, WaitKind};

const DISMISSED: Note<Timestamp> = Note::new(Key::RunnerDismissed);

pub struct Requests<'w> {
    pub(super) ledger: &'w Ledger,
    pub(super) state_dir: &'w Path,
}

impl Requests<'_> {
    /// A requester holds a lock on this file for as long as it runs.
    pub fn lock_file_of(&self, requester: &str) -> PathBuf {
        self.state_dir.join("requesters").join(requester)
    }

    pub fn forget_dead_requesters(&self) -> Result<()> {
        for requester in self.ledger.requesters()? {
            let lock_file = self.lock_file_of(&requester);
            if Lock::try_acquire(&lock_file)?.is_some() {
                self.ledger.withdraw(&requester)?;
                files::remove(&lock_file)?;
            }
        }
        Ok(())
    }

    /// Tasks with a step ahead of them, of the requesters whose names start with `prefix`.
    pub fn under_way(&self, prefix: &str) -> Result<Vec<Task>> {
        let mut tasks = Vec::new();
        for task in self.ledger.requested(prefix)? {
            if self.has_step_ahead(&task)? {
                tasks.push(task);
            }
        }
        Ok(tasks)
    }

    /// Whether it waits for tasks that all have their results by now.
    pub fn has_its_dependencies(&self, task: &Task) -> Result<bool> {
        if !matches!(task.wait(), Some(wait) if wait.kind == WaitKind::Dependency) {
            return Ok(false);
        }
        let earlier = self.ledger.get_all(&task.after)?;
        Ok(earlier.iter().all(Task::has_result))
    }

    /// Whether a running command is having any task worked.
    pub fn is_busy(&self) -> Result<bool> {
        self.forget_dead_requesters()?;
        Ok(!self.under_way("")?.is_empty())
    }

    /// Whether a running command is having the task, or one that it waits for, worked.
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
        Ok(task.is_under_way() || self.has_its_dependencies(task)?)
    }

    /// The runner's lock, unless another process is the runner.
    pub fn try_runner_lock(&self) -> Result<Option<Lock>> {
        Lock::try_acquire(&self.state_dir.join("runner.lock"))
    }

    /// Corrects tasks that only seem to be running, because their runner was killed.
    pub fn notice_dead_runner(&self) -> Result<()> {
        if !self.running()?.is_empty()
            && let Some(_runner) = self.try_runner_lock()?
        {
            self.interrupt_running()?;
        }
        Ok(())
    }

    pub(super) fn interrupt_running(&self) -> Result<()> {
        for task in self.running()? {
            self.ledger.record(task.id, Event::Interrupted)?;
        }
        Ok(())
    }

    fn running(&self) -> Result<Vec<Task>> {
        let begun = [State::Working, State::Checking, State::Reviewing];
        let mut tasks = self.ledger.in_states(&begun)?;
        // A window's step needs no runner.
        tasks.retain(|task| task.running.is_some());
        Ok(tasks)
    }

    pub fn is_dismissed_since(&self, time: Timestamp) -> Result<bool> {
        Ok(self.ledger.note(&DISMISSED)? > Some(time))
    }

    /// Tells a background runner not to wait for more work.
    pub fn dismiss_idle_runner(&self) -> Result<()> {
        self.ledger.set_note(&DISMISSED, &Timestamp::now())
    }
}
