//! A command's way to get tasks worked: it becomes the runner, or follows the one that there is.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::scheduler::Scheduler;
use super::shared::Runner;
use crate::error::{Error, Result};
use crate::ledger::{Key, Note};
use crate::sys::lock::Lock;
use crate::sys::{files, ids, process};
use crate::task::{Event, Task, TaskId};
use crate::ui;
use crate::workspace::{RunOptions, Workspace};

const ELECTION_INTERVAL: Duration = Duration::from_millis(200);
const RUNNERS_DIGEST: Note<String> = Note::new(Key::RunnerTerms);
/// If stopping takes longer than this, the user is told how to cut it short.
const SLOW_STOP: Duration = Duration::from_secs(1);

pub struct RunnerClient<'w> {
    pub(super) workspace: &'w Workspace,
    options: RunOptions,
    pub(super) requested: RefCell<BTreeSet<TaskId>>,
    /// Of the settings and flags. A runner works only requests with its own digest, so one command's
    /// `--no-sandbox`, or outdated checks, never apply to another's tasks.
    settings_digest: String,
    pub(super) is_runner: Cell<bool>,

    requester: String,
    /// Shows the runner that this command's requests still stand.
    _alive: Lock,
}

impl<'w> RunnerClient<'w> {
    pub fn new(workspace: &'w Workspace, options: RunOptions) -> Result<Self> {
        let settings = (
            crate::task::Overrides::from_environment(&workspace.settings.engines)?,
            &workspace.settings,
            options.wants_sandbox(&workspace.settings),
            &options.url,
        );
        let settings_digest = ids::digest(serde_json::to_vec(&settings)?, 16);
        let requester = format!("{settings_digest}-{}", ids::random(16));
        Ok(Self {
            _alive: Lock::acquire(&workspace.requests().lock_file_of(&requester))?,

            workspace,
            options,
            requested: RefCell::default(),
            settings_digest,
            is_runner: Cell::new(false),
            requester,
        })
    }

    pub fn jobs(&self) -> usize {
        self.options.jobs(&self.workspace.settings)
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

    /// Requested tasks that have a step ahead of them.
    pub fn under_way(&self) -> Result<Vec<Task>> {
        self.workspace.requests().under_way(&self.requester)
    }

    /// Resolves when every requested task has come to rest.
    pub async fn settled(&self) -> Result<()> {
        let ledger = &self.workspace.ledger;
        loop {
            let seen = ledger.version()?;
            if self.under_way()?.is_empty() {
                return Ok(());
            }
            ledger.changed_since(seen).await?;
        }
    }

    /// Runs `own_work` while requested tasks are worked. Fails, after saving partial work, on Ctrl-C or
    /// on a cause that stops every task. After a second Ctrl-C, the next run saves that work instead.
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
            interrupted.await;
            let again = process::interrupted()?;
            tracing::info!("interrupted");
            abort.cancel();
            let mut again = std::pin::pin!(again);
            if tokio::time::timeout(SLOW_STOP, &mut again).await.is_err() {
                ui::note("Saving partial work. Press Ctrl-C again to stop at once.");
                again.await;
            }
            Ok::<_, Error>(())
        };
        // Dropping the jobs ends their child processes.
        let (served, outcome) = tokio::select! {
            ended = async { tokio::join!(serving, working) } => ended,
            twice = watching => (twice, None),
        };
        served?;
        outcome.unwrap_or_else(|| {
            Err(Error::new("interrupted")
                .hint("partial work is kept; `squad-oc task run` goes on with it"))
        })
    }

    async fn serve(&'w self, close: &CancellationToken, abort: &CancellationToken) -> Result<()> {
        let ledger = &self.workspace.ledger;
        let mut told = false;
        while !close.is_cancelled() {
            self.workspace.require_in_place()?;
            let seen = ledger.version()?;
            // A command that wants nothing yet leaves the lock to one that does.
            if let Some(task) = self.under_way()?.first() {
                if let Some(elected) = self.workspace.requests().try_runner_lock()? {
                    self.be_the_runner(elected, close, abort).await?;
                    continue;
                }
                let digest = ledger.note(&RUNNERS_DIGEST)?;
                if !told && digest.is_some_and(|digest| digest != self.settings_digest) {
                    let remark = "another squad-oc, with other settings or flags, is the runner; this one starts when that is idle";
                    ledger.remark(task.id, remark)?;
                    told = true;
                }
            }
            let news = tokio::time::timeout(ELECTION_INTERVAL, ledger.changed_since(seen));
            close.run_until_cancelled(news).await;
        }
        Ok(())
    }

    async fn be_the_runner(
        &'w self,
        elected: Lock,
        close: &CancellationToken,
        abort: &CancellationToken,
    ) -> Result<()> {
        let (workspace, digest) = (self.workspace, &self.settings_digest);
        workspace.ledger.set_note(&RUNNERS_DIGEST, digest)?;
        self.is_runner.set(true);
        tracing::info!(jobs = self.jobs(), "this process is the runner");
        let runner = Runner::new(workspace, &self.options, abort)?;
        Scheduler::new(&runner, digest, self.jobs())
            .serve(close)
            .await?;
        // Its services must have ended before the next runner starts them.
        drop(runner);
        self.is_runner.set(false);
        drop(elected);
        // The command that waits to be the runner gets the first try at the lock.
        close
            .run_until_cancelled(tokio::time::sleep(ELECTION_INTERVAL * 2))
            .await;
        Ok(())
    }
}

impl Drop for RunnerClient<'_> {
    fn drop(&mut self) {
        // If it stays, it is an empty file that nothing refers to.
        let _ = files::remove(&self.workspace.requests().lock_file_of(&self.requester));
    }
}
