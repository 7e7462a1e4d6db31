//! What a task does when an engine or its provider fails: hand over, wait, or give up.

use std::rc::Rc;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::job::Job;
use super::model_choice::Choice;
use super::retries::Next;
use super::step_error::StepError;
use crate::engine::{Access, Engine, Failure, FailureKind};
use crate::error::Error;
use crate::sys::secrets;
use crate::task::prompt::Nudge;
use crate::task::{Hold, NeedKind, Wait, WaitKind};

/// A limit that lifts later than this is not worth sleeping for.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(12);
/// For a provider that does not say when its limit lifts. It doubles each time that it proves too short.
const LIMIT_GUESS: SignedDuration = SignedDuration::from_mins(5);
/// The longest guess is then 160 minutes.
const MAX_DOUBLINGS: u32 = 5;
/// If this many tasks in a row are refused with the same message, the engine is at fault.
const ALIKE_FAILURES: usize = 3;
/// With the doubling pauses, about an hour.
const MAX_OUTAGES: u32 = 10;

impl Job<'_> {
    /// The first of `choices` that can be used now, with a remark if that is not the very first.
    /// With none, the task waits for the one whose pause ends soonest.
    pub(super) fn available(
        &self,
        choices: &[Choice],
        access: Access,
    ) -> Result<(Rc<dyn Engine>, Choice), StepError> {
        let engines = &self.runner.engines;
        let (mut waits, mut unusable, mut passed_over) = (Vec::new(), None, Vec::new());
        for choice in choices {
            let engine = engines.get(&choice.engine, access);
            match (engine, engines.pause_of(choice)) {
                (Err(error), _) if choice.engine_is_named => return Err(error.into()),
                (Err(error), _) => {
                    let summary = format!("{} cannot be used", choice.engine);
                    passed_over.push((summary, error.to_string()));
                    unusable.get_or_insert(error);
                }
                (Ok(_), Some(wait)) => {
                    let summary = match wait.kind {
                        WaitKind::Quota => format!("{} is at its limit", choice.name()),
                        _ => format!("{} is down", choice.name()),
                    };
                    passed_over.push((summary, wait.reason.clone()));
                    waits.push(wait);
                }
                (Ok(engine), None) => {
                    return Ok((engine, self.take_over(choice.clone(), passed_over)?));
                }
            }
        }
        let Some(wait) = waits.into_iter().min_by_key(|wait| wait.until) else {
            return Err(StepError::Fatal(unusable.expect("there is a first choice")));
        };
        if wait.until <= Some(Timestamp::now() + LONGEST_WAIT) {
            return Err(StepError::Held(Hold::Waiting(wait)));
        }
        let hint = "run again then, or name a stand-in under [models.fallback] or engines.order";
        let error = Error::new(wait.reason).hint(hint);
        // Other tasks may not need this engine.
        Err(if choices[0].engine_is_named {
            error.into()
        } else {
            StepError::Fatal(error)
        })
    }

    /// `passed_over` has a short and a full reason for each earlier choice. The full one quotes the
    /// provider, so only the short one goes into the choice, and from there into the trace.
    fn take_over(
        &self,
        mut choice: Choice,
        passed_over: Vec<(String, String)>,
    ) -> Result<Choice, Error> {
        let (short, full): (Vec<_>, Vec<_>) = passed_over.into_iter().unzip();
        if !short.is_empty() {
            let (name, causes) = (choice.name(), full.join("; "));
            let line = format!("{name} takes over ({}): {causes}", choice.why);
            self.workspace.ledger.remark(self.task.id, &line)?;
            choice.why = format!("{}; {}", choice.why, short.join(", "));
        }
        Ok(choice)
    }

    /// Does what must come before the next attempt, and returns what to tell the model then.
    pub(super) async fn prepare_retry(
        &self,
        next: Next,
        choice: &Choice,
        failure: Failure,
    ) -> Result<Nudge, StepError> {
        let remark = |what: &str| {
            let cause = failure.error.clone().without_hint();
            let line = secrets::scrub(&format!("{} {what}: {cause}", choice.name()));
            self.workspace.ledger.remark(self.task.id, &line)
        };
        match (next, failure.kind) {
            (Next::Nudge(nudge), _) => {
                remark("is told to go on")?;
                return Ok(nudge);
            }
            (Next::Wait(wait), _) => {
                remark(&format!("is asked again in {} s", wait.as_secs()))?;
                let sleep = tokio::time::sleep(wait.unsigned_abs());
                let slept = self.stop.run_until_cancelled(sleep).await;
                slept.ok_or(StepError::Stopped)?;
            }
            (_, FailureKind::Limited { until, .. }) => {
                self.pause_for_limit(choice, until, &failure.error);
            }
            _ => {}
        }
        Ok(Nudge::Interrupted)
    }

    fn pause_for_limit(&self, choice: &Choice, until: Option<Timestamp>, cause: &Error) {
        let now = Timestamp::now();
        // A stated end that is past or imminent has been waited for already, so it is wrong.
        let until = until.filter(|until| *until > now + SignedDuration::from_mins(1));
        let until = until.unwrap_or_else(|| {
            now + LIMIT_GUESS * (1 << self.runner.engines.count_guess(choice).min(MAX_DOUBLINGS))
        });
        self.pause(choice, WaitKind::Quota, until, cause);
    }

    fn pause(&self, choice: &Choice, kind: WaitKind, until: Timestamp, cause: &Error) -> Wait {
        let what = match kind {
            WaitKind::Quota => "is at its provider's limit",
            _ => "is left alone",
        };
        let time = TimeZone::system().to_datetime(until).strftime("%F %T");
        let reason = secrets::scrub(&format!("{} {what} until {time}: {cause}", choice.name()));
        let wait = Wait {
            kind,
            reason,
            until: Some(until),
        };
        tracing::warn!(task = self.task.id, "{}", wait.reason);
        self.runner.engines.pause(choice, wait.clone());
        wait
    }

    /// Returns the cause if the member is at fault, which costs a round. Any other failure ends the step without one.
    pub(super) fn classify_failure(
        &self,
        Failure { kind, error }: Failure,
        choice: &Choice,
        has_answered: bool,
    ) -> Result<String, StepError> {
        let cause = secrets::scrub(&error.to_string());
        let needs = |way_out| Err(StepError::needs_you(NeedKind::Other, &cause, way_out));
        match kind {
            FailureKind::Rejected
                if self.runner.engines.count_refusal(self.task.id, &cause) >= ALIKE_FAILURES =>
            {
                let problem =
                    format!("{ALIKE_FAILURES} tasks in a row have failed in the same way");
                let hint = "see that the engine works with this model, then run again";
                Err(StepError::Fatal(error.context(problem).hint(hint)))
            }
            // No member has had a try, so no round is counted.
            FailureKind::Rejected if !has_answered => {
                needs("remove that cause, or choose another model")
            }
            FailureKind::Moderated => needs("reword the task, or choose another model"),
            FailureKind::Rejected
            | FailureKind::CutShort
            | FailureKind::Looping { .. }
            | FailureKind::TimedOut
            | FailureKind::Stalled => Ok(cause),
            FailureKind::Stopped => Err(StepError::Stopped),
            FailureKind::UnknownAgent => needs("run `squad-oc recast`"),
            FailureKind::UnknownModel
                if choice.model_is_named && choice.model == self.task.overrides.model =>
            {
                needs("add the task again with another --model")
            }
            FailureKind::UnknownModel
                if choice.model_is_named
                    && choice.model != self.runner.engines.environment.model =>
            {
                needs("correct the member's model with `squad-oc cast --model`")
            }
            FailureKind::Setup | FailureKind::TokenRefresh | FailureKind::UnknownModel => {
                Err(StepError::Fatal(error))
            }
            _ if self.task.outages >= MAX_OUTAGES => {
                needs("see that the provider and the engine work")
            }
            FailureKind::Outage | FailureKind::EmptyReply | FailureKind::Limited { .. } => {
                let until = Timestamp::now() + SignedDuration::from_secs(3 << self.task.outages);
                let wait = self.pause(choice, WaitKind::Outage, until, &error);
                Err(StepError::Held(Hold::Waiting(wait)))
            }
        }
    }
}
