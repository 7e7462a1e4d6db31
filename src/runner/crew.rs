//! A command's way to get tasks worked: it becomes the runner, or follows the one that there is.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::Workspace;
use super::scheduler::Runner;
use crate::error::{Error, Result};
use crate::sys::lock::Lock;
use crate::sys::{files, ids, process};
use crate::task::{Event, Task, TaskId};

const ELECTION_INTERVAL: Duration = Duration::from_millis(200);
/// A note of whether the last runner to be elected has no sandbox.
const OPEN_RUNNER: &str = "runner/no-sandbox";

/// These count only while this command is the runner.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub jobs: Option<usize>,
    /// An OpenCode server to use instead of a private one.
    pub url: Option<String>,
    pub no_sandbox: bool,
}

pub struct Crew<'w> {
    pub(super) workspace: &'w Workspace,
    pub(super) options: Options,
    pub(super) requested: RefCell<BTreeSet<TaskId>>,
    pub(super) activity: RefCell<HashMap<TaskId, String>>,
    jobs: usize,
    requester: String,
    /// Shows the runner that this command's requests still stand.
    _alive: Lock,
}

impl<'w> Crew<'w> {
    pub fn new(workspace: &'w Workspace, options: Options) -> Result<Self> {
        let requester = ids::random(16);
        Ok(Self {
            _alive: Lock::acquire(&sign_of_life(workspace, &requester))?,
            jobs: options.jobs.unwrap_or_else(|| workspace.settings.jobs()),
            workspace,
            options,
            requested: RefCell::default(),
            activity: RefCell::default(),
            requester,
        })
    }

    pub fn jobs(&self) -> usize {
        self.jobs
    }

    /// Asks for the task to be worked whenever it has a step to do, for as long as this lives.
    pub fn request(&self, id: TaskId) -> Result<()> {
        let ledger = &self.workspace.ledger;
        if self.requested.borrow_mut().insert(id) {
            self.refuse_open_runner()?;
            ledger.request(&self.requester, id)?;
            // The limit that an earlier run met may have been raised since.
            if ledger
                .get(id)?
                .wait()
                .is_some_and(|wait| wait.until.is_some())
            {
                ledger.record(id, Event::Resumed)?;
            }
        }
        Ok(())
    }

    /// Requested tasks that the runner has still to do something about.
    pub fn under_way(&self) -> Result<Vec<Task>> {
        let mut tasks = self.workspace.ledger.requested(Some(&self.requester))?;
        tasks.retain(Task::is_under_way);
        Ok(tasks)
    }

    /// Resolves when every requested task has come to rest.
    pub async fn settled(&self) -> Result<()> {
        let store = &self.workspace.ledger.store;
        loop {
            let seen = store.version()?;
            if self.under_way()?.is_empty() {
                return Ok(());
            }
            store.changed_since(seen).await?;
        }
    }

    /// Runs `own_work` while requested tasks are worked. Fails, after saving partial work, on
    /// Ctrl-C or on a cause that stops every task.
    pub async fn during<T>(&'w self, own_work: impl Future<Output = Result<T>>) -> Result<T> {
        let interrupted = process::interrupted()?;
        let (close, abort) = (CancellationToken::new(), CancellationToken::new());
        let serving = async {
            let served = self.serve(&close, &abort).await;
            abort.cancel();
            served
        };
        let working = async {
            let outcome = abort.run_until_cancelled(own_work).await;
            close.cancel();
            // Steps that other commands asked for may finish; then one of those takes over.
            let withdrawn = self.workspace.ledger.withdraw(&self.requester);
            outcome.map(|outcome| outcome.and_then(|value| withdrawn.map(|()| value)))
        };
        let watching = async {
            if abort.run_until_cancelled(interrupted).await.is_some() {
                abort.cancel();
            }
        };
        let (served, outcome, ()) = tokio::join!(serving, working, watching);
        served?;
        outcome.unwrap_or_else(|| {
            Err(Error::new("interrupted")
                .hint("partial work is saved; run the same command to go on"))
        })
    }

    async fn serve(&'w self, close: &CancellationToken, abort: &CancellationToken) -> Result<()> {
        while !close.is_cancelled() {
            // A command that wants nothing yet leaves the lock to one that does.
            if !self.requested.borrow().is_empty()
                && let Some(_elected) = self.workspace.elect()?
            {
                let is_open = !self.options.wants_sandbox(self.workspace);
                self.workspace
                    .ledger
                    .store
                    .set_note(OPEN_RUNNER, &is_open)?;
                return Runner::new(self)?.serve(close, abort).await;
            }
            if !self.requested.borrow().is_empty() {
                self.refuse_open_runner()?;
            }
            let seen = self.workspace.ledger.store.version()?;
            let news = tokio::time::timeout(
                ELECTION_INTERVAL,
                self.workspace.ledger.store.changed_since(seen),
            );
            close.run_until_cancelled(news).await;
        }
        Ok(())
    }

    /// Another command's `--no-sandbox` does not speak for this one's tasks.
    fn refuse_open_runner(&self) -> Result<()> {
        let workspace = self.workspace;
        if self.options.wants_sandbox(workspace)
            && workspace.ledger.store.note(OPEN_RUNNER)? == Some(true)
            && workspace.elect()?.is_none()
        {
            return Err(Error::new(
                "another squad-oc is working this repository's tasks without the sandbox",
            )
            .hint("wait until it ends, or add --no-sandbox to join it"));
        }
        Ok(())
    }

    pub(super) fn forget_dead_requesters(&self) -> Result<()> {
        for requester in self.workspace.ledger.requesters()? {
            let sign = sign_of_life(self.workspace, &requester);
            if requester != self.requester && Lock::try_acquire(&sign)?.is_some() {
                self.workspace.ledger.withdraw(&requester)?;
                files::remove(&sign)?;
            }
        }
        Ok(())
    }
}

impl Drop for Crew<'_> {
    fn drop(&mut self) {
        // If it stays, it is an empty file that nothing refers to.
        let _ = files::remove(&sign_of_life(self.workspace, &self.requester));
    }
}

fn sign_of_life(workspace: &Workspace, requester: &str) -> PathBuf {
    workspace.state_dir.join("requesters").join(requester)
}
