//! One task in the runner's hands, from step to step until it comes to rest.

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::scheduler::Runner;
use crate::error::{Error, Kind, Result};
use crate::sys::secrets;
use crate::task::{Event, Hold, Need, NeedKind, Step, Task};
use crate::team::Team;
use crate::trace::{self, Span};
use crate::workspace::checkouts::pool::Checkout;
use crate::workspace::{Workspace, root_span};

pub struct Job<'r> {
    pub runner: &'r Runner<'r>,
    pub workspace: &'r Workspace,
    pub team: Team,
    pub task: Task,
    pub stop: CancellationToken,
    /// The present step's span.
    pub span: Span,
    checkout: Option<Checkout<'r>>,
    /// By conversation.
    pub said: std::collections::HashMap<String, super::ask::Said>,
    /// The member who last worked in `checkout`, and their conversation, which is bound to it.
    pub conversation: Option<(String, String)>,
}

/// Why a step ended without a result.
pub enum Halt {
    Stopped,
    Task(Hold),
    /// No task can go on until the user acts.
    Run(Error),
}

/// One task's trouble must not end the night for the others, unless they would all meet it.
impl From<Error> for Halt {
    fn from(mut error: Error) -> Self {
        if error.kind == Kind::Storage {
            return Self::Run(error);
        } else if error.to_string().contains("No space left") {
            return Self::Run(error.of_storage());
        }
        let way_out = error
            .hint
            .take()
            .unwrap_or_else(|| "remove the cause".into());
        Self::Task(Hold::NeedsYou(Need::new(
            NeedKind::Other,
            secrets::scrub(&error.to_string()),
            way_out,
        )))
    }
}

impl<'r> Job<'r> {
    pub fn new(runner: &'r Runner<'r>, task: Task, stop: CancellationToken) -> Result<Self> {
        let workspace = runner.workspace;
        let team = Team::load(&workspace.project)?;
        Ok(Self {
            runner,
            workspace,
            team,
            task,
            stop,
            span: Span::default(),
            checkout: None,
            said: Default::default(),
            conversation: None,
        })
    }

    /// An error ends the whole run.
    pub async fn run(mut self) -> Result<()> {
        let Some(ready) = self
            .stop
            .run_until_cancelled(self.runner.get_ready(&self.task, self.starts_on_opencode()))
            .await
        else {
            return Ok(());
        };
        ready?;
        self.task = self.workspace.ledger.get(self.task.id)?;
        while let Some(step) = self
            .task
            .next()
            .filter(|_| !self.stop.is_cancelled() && !self.runner.is_closing())
        {
            self.step(step).await?;
        }
        Ok(())
    }

    fn starts_on_opencode(&self) -> bool {
        let member = self
            .task
            .member
            .as_deref()
            .and_then(|name| self.team.require(name).ok());
        let first = self.occasion(member).choices(self.task.tier).swap_remove(0);
        // A window's task may need no engine at all.
        self.task.assignment.is_none() && first.engine == crate::settings::OPENCODE
    }

    async fn step(&mut self, step: Step) -> Result<()> {
        self.record(Event::Started(step))?;
        if self.task.running != Some(step) {
            return Ok(());
        }
        let span = root_span(&self.task).child(&format!("squad-oc.step.{step}"), Timestamp::now());
        self.span = span
            .attribute("squad.step", step)
            .attribute("squad.rounds_used", self.task.rounds);
        let outcome = match step {
            Step::Gather => self.gather().await,
            Step::Consult => self.consult().await,
            Step::Route => self.route().await,
            Step::Work => self.work().await,
            Step::Check => self.check().await,
            Step::Review => self.review().await,
        };
        let (event, fatal) = match outcome {
            Ok(()) => (None, None),
            Err(Halt::Stopped) => (Some(Event::Interrupted), None),
            Err(Halt::Task(hold)) => (Some(Event::Held(hold)), None),
            Err(Halt::Run(error)) => (Some(Event::Interrupted), Some(error)),
        };
        let recorded = event.map_or(Ok(()), |event| self.record(event));
        let traced = self.trace_step(step, fatal.as_ref());
        fatal.map_or(recorded.and(traced), Err)
    }

    pub fn record(&mut self, event: Event) -> Result<()> {
        let mut after = self.task.clone();
        after.apply(event.clone());
        if after.need().is_some() || after.feedback.len() > self.task.feedback.len() {
            self.workspace.checkouts().require_room()?;
        }
        self.task = self.workspace.ledger.record(self.task.id, event)?;
        Ok(())
    }

    /// The task's work checkout, which it keeps until the job ends.
    pub async fn checkout(&mut self) -> Result<&Checkout<'r>> {
        Ok(match &mut self.checkout {
            Some(checkout) => checkout,
            empty => empty.insert(self.runner.work_pool.take(&self.task.tip().commit).await?),
        })
    }

    /// The root is written again each time, so the trace is whole wherever the task stops.
    fn trace_step(&mut self, step: Step, fatal: Option<&Error>) -> Result<()> {
        let need = self.task.need().map(|need| need.reason.clone());
        let failed_check = self
            .task
            .current_checks()
            .and_then(|run| run.failures().next());
        let failed_check = failed_check
            .filter(|_| step == Step::Check)
            .map(ToString::to_string);
        let error = fatal
            .map(ToString::to_string)
            .or(failed_check)
            .or_else(|| need.clone());
        let spans = [
            std::mem::take(&mut self.span).finish(error),
            root_span(&self.task).finish(need),
        ];
        trace::append(&self.workspace.project, &spans)
    }
}

/// Gives up `work` as soon as the job is told to stop. Not for a prompt, which must be aborted.
pub async fn unless_stopped<T>(
    stop: &CancellationToken,
    work: impl Future<Output = Result<T>>,
) -> Result<T, Halt> {
    Ok(stop
        .run_until_cancelled(work)
        .await
        .ok_or(Halt::Stopped)??)
}
