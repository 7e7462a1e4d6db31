//! A command's way to get tasks worked: it becomes the runner, or follows the one that there is.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::scheduler::Runner;
use crate::error::{Error, Result};
use crate::sys::lock::Lock;
use crate::sys::{files, ids, process};
use crate::task::{Event, Task, TaskId};
use crate::workspace::{RunOptions, Workspace};

const ELECTION_INTERVAL: Duration = Duration::from_millis(200);
const RUNNERS_TERMS: &str = "runner/terms";

pub struct RunnerClient<'w> {
    pub(super) workspace: &'w Workspace,
    pub(super) options: RunOptions,
    pub(super) requested: RefCell<BTreeSet<TaskId>>,
    /// Stands for the settings and flags. A runner works only requests made on its own terms, so
    /// one command's `--no-sandbox`, or outdated checks, never apply to another's tasks.
    pub(super) terms: String,
    pub(super) is_runner: Cell<bool>,
    jobs: usize,
    requester: String,
    /// Shows the runner that this command's requests still stand.
    _alive: Lock,
}

impl<'w> RunnerClient<'w> {
    pub fn new(workspace: &'w Workspace, options: RunOptions) -> Result<Self> {
        let terms = (
            crate::task::Overrides::from_environment(&workspace.settings.engines)?,
            &workspace.settings,
            options.wants_sandbox(workspace),
            &options.url,
        );
        let terms = ids::digest(serde_json::to_vec(&terms)?, 16);
        let requester = format!("{terms}-{}", ids::random(16));
        Ok(Self {
            _alive: Lock::acquire(&workspace.requests().sign_of_life(&requester))?,
            jobs: options.jobs.unwrap_or_else(|| workspace.settings.jobs()),
            workspace,
            options,
            requested: RefCell::default(),
            terms,
            is_runner: Cell::new(false),
            requester,
        })
    }

    pub fn jobs(&self) -> usize {
        self.jobs
    }

    /// Asks for the task, and those it builds on, to be worked for as long as this lives.
    pub fn request(&self, id: TaskId) -> Result<()> {
        let ledger = &self.workspace.ledger;
        if !self.requested.borrow_mut().insert(id) {
            return Ok(());
        }
        let task = ledger.get(id)?;
        task.after
            .iter()
            .try_for_each(|earlier| self.request(*earlier))?;
        ledger.request(&self.requester, id)?;
        // The limit that an earlier run met may have been raised since.
        if task.wait().is_some_and(|wait| wait.until.is_some()) {
            ledger.record(id, Event::Resumed)?;
        }
        Ok(())
    }

    pub(super) fn withdraw(&self) -> Result<()> {
        self.requested.borrow_mut().clear();
        self.workspace.ledger.withdraw(&self.requester)
    }

    /// Requested tasks that the runner has still to do something about.
    pub fn under_way(&self) -> Result<Vec<Task>> {
        self.workspace.requests().under_way(&self.requester)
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
        let store = &self.workspace.ledger.store;
        let mut told = false;
        while !close.is_cancelled() {
            let seen = store.version()?;
            // A command that wants nothing yet leaves the lock to one that does.
            if let Some(task) = self.under_way()?.first() {
                if let Some(elected) = self.workspace.requests().elect()? {
                    self.lead(elected, close, abort).await?;
                    continue;
                }
                if !told
                    && store
                        .note(RUNNERS_TERMS)?
                        .is_some_and(|terms: String| terms != self.terms)
                {
                    let remark = "another squad-oc, with other settings or flags, is the runner; this one starts when that is idle";
                    self.workspace.ledger.remark(task.id, remark)?;
                    told = true;
                }
            }
            let news = tokio::time::timeout(ELECTION_INTERVAL, store.changed_since(seen));
            close.run_until_cancelled(news).await;
        }
        Ok(())
    }

    async fn lead(
        &'w self,
        elected: Lock,
        close: &CancellationToken,
        abort: &CancellationToken,
    ) -> Result<()> {
        self.workspace
            .ledger
            .store
            .set_note(RUNNERS_TERMS, &self.terms)?;
        self.is_runner.set(true);
        Runner::new(self)?.serve(close, abort).await?;
        self.is_runner.set(false);
        drop(elected);
        // Whoever it stepped down for gets the first try.
        close
            .run_until_cancelled(tokio::time::sleep(ELECTION_INTERVAL * 2))
            .await;
        Ok(())
    }
}

impl Drop for RunnerClient<'_> {
    fn drop(&mut self) {
        // If it stays, it is an empty file that nothing refers to.
        let _ = files::remove(&self.workspace.requests().sign_of_life(&self.requester));
    }
}
