//! One prompt on a task's behalf: the choice of model, the budget, the trace, and provider trouble.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::job::{Halt, Job};
use crate::engine::{Access, Activity, Failure, FailureKind, ModelCall, Patience, Prompt, Turn};
use crate::error::{Error, Result};
use crate::settings::Tier;
use crate::sys::secrets;
use crate::task::{Event, Hold, Need, NeedKind, Spend, Task, Wait, WaitKind};
use crate::team::Member;
use crate::trace;

/// A limit that lifts later than this is not worth sleeping for.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(12);
/// For a provider that does not say when its limit lifts.
const LIMIT_GUESS: SignedDuration = SignedDuration::from_mins(5);
/// With the doubling pauses, about an hour.
const MAX_OUTAGES: u32 = 10;

pub struct Ask<'a> {
    /// `None` is the built-in agent.
    pub member: Option<&'a Member>,
    pub tier: Tier,
    pub directory: PathBuf,
    pub access: Access,
    pub text: String,
    pub resume: Option<String>,
}

pub struct Answer {
    pub conversation: Option<String>,
    pub reply: String,
    /// Why the agent did not finish, where that is its own doing or the prompt's.
    pub failure: Option<String>,
}

/// Models that are not to be called for a while. `None` is OpenCode's default model.
#[derive(Default)]
pub struct Pauses(RefCell<HashMap<Option<String>, Wait>>);

impl Pauses {
    fn of(&self, model: &Option<String>) -> Option<Wait> {
        self.0
            .borrow()
            .get(model)
            .filter(|wait| wait.until > Some(Timestamp::now()))
            .cloned()
    }
}

impl Job<'_> {
    /// A member's pinned model, else the tier's, else the team's.
    pub(super) fn model_for(&self, member: Option<&Member>, tier: Tier) -> Option<String> {
        let pinned = member.and_then(|member| member.model.clone());
        pinned
            .or_else(|| self.workspace.settings.models.of(tier))
            .or_else(|| self.team.coordinator_model.clone())
    }

    pub(super) async fn ask(&mut self, ask: Ask<'_>) -> Result<Answer, Halt> {
        let enclosure = Some(self.checkout().await?.enclosure()?.clone());
        let settings = &self.workspace.settings;
        let patience = Some(Patience {
            total: settings.limits.step(),
            stall: settings.limits.stall(),
        });
        let preferred = self.model_for(ask.member, ask.tier);
        let Ask {
            directory,
            access,
            text,
            resume,
            ..
        } = ask;
        let (agent, title) = (
            ask.member.map(|member| member.agent.clone()),
            format!("squad-oc {}", self.task.reference()),
        );
        let mut prompt = Prompt {
            directory,
            agent,
            model: None,
            title,
            text,
            access,
            resume,
            patience,
            enclosure,
        };
        let models: Vec<_> = [preferred]
            .into_iter()
            .chain(settings.models.fallback_of(ask.tier).map(Some))
            .collect();
        loop {
            prompt.model = self.available(&models)?;
            if let Some(hold) = self.workspace.admit_prompt(&self.task)? {
                return Err(Halt::Task(hold));
            }
            let (turn, overspent) = self.converse(&prompt).await?;
            let failure = match (turn.failure, overspent) {
                (None, _) => None,
                (Some(_), Some(hold)) => return Err(Halt::Task(hold)),
                (
                    Some(Failure {
                        kind: FailureKind::Limited { until },
                        error,
                    }),
                    _,
                ) => {
                    self.pause_for_limit(&prompt.model, until, &error);
                    continue;
                }
                (Some(failure), _) => Some(self.blame(failure, &prompt.model, ask.member)?),
            };
            return Ok(Answer {
                conversation: turn.conversation,
                reply: turn.reply,
                failure,
            });
        }
    }

    /// The first of `models` that is not paused; else the task waits for the one that returns first.
    fn available(&self, models: &[Option<String>]) -> Result<Option<String>, Halt> {
        let mut waits = Vec::new();
        for model in models {
            match self.runner.pauses.of(model) {
                Some(wait) => waits.push(wait),
                None => return Ok(model.clone()),
            }
        }
        let wait = waits
            .into_iter()
            .min_by_key(|wait| wait.until)
            .expect("there is a preferred model");
        if wait.until > Some(Timestamp::now() + LONGEST_WAIT) {
            let hint = "run again then, or name another model under [models.fallback]";
            return Err(Halt::Run(Error::new(wait.reason).hint(hint)));
        }
        Err(Halt::Task(Hold::Waiting(wait)))
    }

    /// Sends the prompt, recording each call's cost as it comes and stopping at a limit.
    async fn converse(&mut self, prompt: &Prompt) -> Result<(Turn, Option<Hold>)> {
        let (workspace, id, stop) = (self.workspace, self.task.id, self.stop.child_token());
        let mut overspent = Ok(None);
        let mut watch = |activity| match activity {
            Activity::Spent(call) => {
                let task = workspace.ledger.record(id, Event::Spent(spend_of(&call)));
                let verdict = task.and_then(|task: Task| workspace.overspent(&task));
                // The last call of a turn has been paid for, so its work may as well be used.
                if !matches!(verdict, Ok(None)) && call.finish.as_deref() != Some("stop") {
                    overspent = verdict;
                    stop.cancel();
                }
            }
            Activity::Tool { name, subject } => self.runner.show(id, format!("{name} {subject}")),
            Activity::Retrying { cause, .. } => self
                .runner
                .show(id, format!("the provider is retried: {cause}")),
            Activity::Text(_) => {}
        };
        let turn = self.runner.engine.prompt(prompt, &mut watch, &stop).await;
        if let Some(member) = &prompt.agent {
            self.span = std::mem::take(&mut self.span).attribute("agent", member);
        }
        trace::append(
            &workspace.project,
            &trace::turn_spans(&self.span, prompt, &turn),
        )?;
        self.task = workspace.ledger.get(id)?;
        Ok((turn, overspent?))
    }

    fn pause_for_limit(&self, model: &Option<String>, until: Option<Timestamp>, cause: &Error) {
        // Never in the past, or the same model would be asked again at once.
        let soonest = Timestamp::now() + SignedDuration::from_secs(5);
        let until = until.map_or(Timestamp::now() + LIMIT_GUESS, |until| until.max(soonest));
        self.pause(
            model,
            WaitKind::Quota,
            until,
            "is at its provider's limit",
            cause,
        );
    }

    fn pause(
        &self,
        model: &Option<String>,
        kind: WaitKind,
        until: Timestamp,
        what: &str,
        cause: &Error,
    ) -> Wait {
        let name = model.as_deref().unwrap_or("the default model");
        let time = TimeZone::system()
            .to_datetime(until)
            .strftime("%F %T")
            .to_string();
        let reason = secrets::scrub(&format!("{name} {what} until {time}: {cause}"));
        let wait = Wait {
            kind,
            reason,
            until: Some(until),
        };
        self.runner
            .pauses
            .0
            .borrow_mut()
            .insert(model.clone(), wait.clone());
        wait
    }

    /// The cause, if the failure is the step's own; otherwise what must happen instead.
    fn blame(
        &self,
        Failure { kind, error }: Failure,
        model: &Option<String>,
        member: Option<&Member>,
    ) -> Result<String, Halt> {
        let cause = secrets::scrub(&error.to_string());
        let needs = |way_out| {
            Err(Halt::Task(Hold::NeedsYou(Need::new(
                NeedKind::Other,
                &cause,
                way_out,
            ))))
        };
        match kind {
            FailureKind::Rejected | FailureKind::TimedOut | FailureKind::Stalled => Ok(cause),
            FailureKind::Stopped => Err(Halt::Stopped),
            FailureKind::UnknownAgent => needs("run `squad-oc recast`"),
            FailureKind::UnknownModel if member.is_some_and(|member| member.model.is_some()) => {
                needs("correct the member's model with `squad-oc cast --model`")
            }
            FailureKind::Setup | FailureKind::UnknownModel => Err(Halt::Run(error)),
            _ if self.task.outages >= MAX_OUTAGES => {
                needs("see that the provider and OpenCode work")
            }
            FailureKind::Outage | FailureKind::Limited { .. } => {
                let pause = SignedDuration::from_secs(3 << self.task.outages);
                let wait = self.pause(
                    model,
                    WaitKind::Outage,
                    Timestamp::now() + pause,
                    "is left alone",
                    &error,
                );
                Err(Halt::Task(Hold::Waiting(wait)))
            }
        }
    }
}

fn spend_of(call: &ModelCall) -> Spend {
    let tokens = call.tokens.total();
    Spend {
        usd: call.cost.unwrap_or_default(),
        tokens,
        unpriced_calls: u32::from(call.cost.is_none() && tokens > 0),
        models: vec![format!("{}/{}", call.provider, call.model)],
    }
}
