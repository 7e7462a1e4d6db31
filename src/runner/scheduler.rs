//! The runner: it owns the checkouts and the engine, and keeps every job busy.

use std::cell::Cell;
use std::collections::HashMap;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use jiff::Timestamp;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use super::RunnerClient;
use super::awake::Awake;
use super::engines::Engines;
use super::job::Job;
use crate::engine::Access;
use crate::error::Result;
use crate::settings::OPENCODE;
use crate::sys::mark::Leftovers;
use crate::task::{Event, Task, TaskId};
use crate::workspace::checkouts::pool::{Pool, Purpose};
use crate::workspace::checks::checker::Checker;
use crate::workspace::confinement::Confinement;
use crate::workspace::{Workspace, services};

/// How often to look at the clock and at whether requesters still live.
const TICK: Duration = Duration::from_millis(500);

pub struct Runner<'w> {
    client: &'w RunnerClient<'w>,
    pub workspace: &'w Workspace,
    pub engines: Engines<'w>,
    pub work_pool: Pool<'w>,
    pub checker: Checker<'w>,
    /// Holds the services that were started.
    ready: OnceCell<Result<Option<Leftovers>>>,
    closing: Cell<bool>,
}

impl<'w> Runner<'w> {
    /// Only for the holder of the runner's lock.
    pub fn new(client: &'w RunnerClient<'w>) -> Result<Self> {
        let workspace = client.workspace;
        Ok(Self {
            client,
            workspace,
            engines: Engines::new(workspace, &client.options)?,
            work_pool: Pool::new(workspace, Purpose::Work, client.jobs())?,
            checker: Checker::new(
                workspace,
                Purpose::Check,
                workspace.settings.check_jobs(&workspace.project.root),
            )?,
            ready: OnceCell::new(),
            closing: Cell::new(false),
        })
    }

    /// Works requested tasks, until it is idle while another command needs to be the runner.
    /// On `close` it lets running steps finish; on `abort` it stops them.
    pub async fn serve(
        &'w self,
        close: &CancellationToken,
        abort: &CancellationToken,
    ) -> Result<()> {
        self.workspace.checkouts().recover(&self.work_pool).await?;
        let abort = abort.child_token();
        let (mut jobs, mut stops) = (FuturesUnordered::new(), HashMap::new());
        let (mut outcome, mut awake) = (Ok(()), Awake::default());
        loop {
            self.closing
                .set(close.is_cancelled() || abort.is_cancelled());
            let turn = self.workspace.ledger.store.version().and_then(|seen| {
                let wanted = self.wanted()?;
                awake.keep(wanted.iter().any(Task::is_under_way));
                for (task, stop) in self.assign(wanted, &mut stops, &abort) {
                    jobs.push(async move {
                        (
                            task.id,
                            async { Job::new(self, task, stop)?.run().await }.await,
                        )
                    });
                }
                if jobs.is_empty() && self.is_in_the_way()? {
                    self.closing.set(true);
                }
                Ok(seen)
            });
            let seen = turn
                .map_err(|error| outcome = outcome.clone().and(Err(error)))
                .ok();
            if outcome.is_err() {
                abort.cancel();
            }
            if jobs.is_empty() && (self.is_closing() || outcome.is_err()) {
                break;
            }
            tokio::select! {
                Some((id, ended)) = jobs.next() => {
                    stops.remove(&id);
                    outcome = outcome.and(ended);
                    if outcome.is_err() {
                        abort.cancel();
                    }
                }
                Some(Ok(())) = async { Some(self.workspace.ledger.store.changed_since(seen?).await) } => {}
                () = close.cancelled(), if !self.is_closing() => {}
                () = tokio::time::sleep(TICK) => {}
            }
        }
        self.engines.opencode.shutdown();
        outcome
    }

    /// Requested tasks that are not at rest, after ending the waits that are over.
    fn wanted(&self) -> Result<Vec<Task>> {
        let (workspace, now) = (self.workspace, Timestamp::now());
        workspace.requests().forget_dead_requesters()?;
        let resume = |task: Task| {
            let is_over = task
                .wait()
                .and_then(|wait| wait.until)
                .is_some_and(|until| until <= now);
            if is_over || workspace.requests().is_released(&task)? {
                workspace.ledger.record(task.id, Event::Resumed)
            } else {
                Ok(task)
            }
        };
        workspace
            .ledger
            .requested(&self.client.terms)?
            .into_iter()
            .map(resume)
            .collect()
    }

    /// Whether a command with other terms waits for its turn as the runner.
    fn is_in_the_way(&self) -> Result<bool> {
        Ok(self.workspace.requests().under_way("")?.len()
            > self
                .workspace
                .requests()
                .under_way(&self.client.terms)?
                .len())
    }

    /// Stops the jobs that nobody wants any more, and picks tasks for the free ones.
    fn assign(
        &self,
        mut wanted: Vec<Task>,
        stops: &mut HashMap<TaskId, CancellationToken>,
        abort: &CancellationToken,
    ) -> Vec<(Task, CancellationToken)> {
        wanted.retain(|task| task.next().is_some());
        for (id, stop) in stops.iter() {
            if !wanted.iter().any(|task| task.id == *id) {
                stop.cancel();
            }
        }
        let free = if self.is_closing() {
            0
        } else {
            self.client.jobs() - stops.len()
        };
        wanted.retain(|task| !stops.contains_key(&task.id));
        // Finishing what was begun comes before beginning more.
        wanted.sort_by_key(|task| task.started.is_none());
        let start = |task: Task| {
            let stop = abort.child_token();
            stops.insert(task.id, stop.clone());
            (task, stop)
        };
        wanted.into_iter().take(free).map(start).collect()
    }

    /// Once per run, before any token is spent: the sandbox works, the tools exist, git can commit.
    /// OpenCode is slow to start, so if the first task is for it, it starts meanwhile.
    pub async fn get_ready(&'w self, task: &Task, for_opencode: bool) -> Result<()> {
        let prepare = async {
            let establish = || Confinement::establish(self.workspace, &self.client.options);
            self.workspace
                .confinement
                .get_or_try_init(establish)
                .await?;
            let services = services::start(self.workspace).await?;
            self.show(task.id, "trying setup and checks on the base".into());
            let committing = self
                .workspace
                .repository
                .require_committing(&task.base.tree);
            let starting = async {
                if for_opencode && self.engines.get(OPENCODE, Access::Work).is_ok() {
                    self.engines.opencode.start().await?;
                }
                Ok(())
            };
            tokio::try_join!(committing, self.checker.require_tools(&task.base), starting)
                .map(|_| services)
        };
        let ready = self.ready.get_or_init(|| prepare).await;
        ready.as_ref().map(drop).map_err(Clone::clone)
    }

    pub fn is_closing(&self) -> bool {
        self.closing.get()
    }

    pub fn show(&self, id: TaskId, activity: String) {
        // If the ledger cannot be written, recording the step's result will say so.
        let _ = self.workspace.ledger.note_activity(id, &activity);
    }
}
