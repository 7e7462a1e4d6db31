//! Which tasks are wanted, and by which living commands.

use std::path::PathBuf;

use jiff::Timestamp;

use super::Workspace;
use crate::error::Result;
use crate::ledger::{Key, Note};
use crate::sys::files;
use crate::sys::lock::Lock;
use crate::task::{Event, State, Task, TaskId, WaitKind};

pub const DISMISSED: Note<Timestamp> = Note::new(Key::RunnerDismissed);

/// Which tasks are wanted, and which process works them.
#[derive(Clone, Copy)]
pub struct Requests<'w> {
    pub(super) workspace: &'w Workspace,
}

impl Requests<'_> {
    /// A requester holds a lock on this file for as long as it lives.
    pub fn sign_of_life(&self, requester: &str) -> PathBuf {
        self.workspace.state_dir.join("requesters").join(requester)
    }

    pub fn forget_dead_requesters(&self) -> Result<()> {
        for requester in self.workspace.ledger.requesters()? {
            let sign = self.sign_of_life(&requester);
            if Lock::try_acquire(&sign)?.is_some() {
                self.workspace.ledger.withdraw(&requester)?;
                files::remove(&sign)?;
            }
        }
        Ok(())
    }

    /// Tasks that a runner has still to do something about, for requesters whose names start so.
    pub fn under_way(&self, requester: &str) -> Result<Vec<Task>> {
        let mut tasks = Vec::new();
        for task in self.workspace.ledger.requested(requester)? {
            if self.has_step_ahead(&task)? {
                tasks.push(task);
            }
        }
        Ok(tasks)
    }

    /// Whether it waits for tasks that all have their results by now.
    pub fn is_released(&self, task: &Task) -> Result<bool> {
        Ok(task
            .wait()
            .is_some_and(|wait| wait.kind == WaitKind::Dependency)
            && self
                .workspace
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
        let task = self.workspace.ledger.get(id)?;
        for task in self
            .workspace
            .ledger
            .ancestors(&task)?
            .iter()
            .chain([&task])
        {
            if self.workspace.ledger.is_requested(task.id)? && self.has_step_ahead(task)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn has_step_ahead(&self, task: &Task) -> Result<bool> {
        Ok(task.is_under_way() || self.is_released(task)?)
    }

    /// The runner's lock, unless another process is the runner.
    pub fn elect(&self) -> Result<Option<Lock>> {
        Lock::try_acquire(&self.workspace.state_dir.join("runner.lock"))
    }

    /// Corrects tasks that only seem to be running, because their runner was killed.
    pub fn notice_dead_runner(&self) -> Result<()> {
        if !self.running()?.is_empty()
            && let Some(_runner) = self.elect()?
        {
            self.interrupt_running()?;
        }
        Ok(())
    }

    pub fn interrupt_running(&self) -> Result<()> {
        for task in self.running()? {
            self.workspace.ledger.record(task.id, Event::Interrupted)?;
        }
        Ok(())
    }

    fn running(&self) -> Result<Vec<Task>> {
        let begun = [State::Working, State::Checking, State::Reviewing];
        let mut tasks = self.workspace.ledger.in_states(&begun)?;
        // A window's step needs no runner.
        tasks.retain(|task| task.running.is_some());
        Ok(tasks)
    }

    /// Tells a background runner not to wait for more work.
    pub fn dismiss_idle_runner(&self) -> Result<()> {
        self.workspace
            .ledger
            .set_note(&DISMISSED, &Timestamp::now())
    }
}
