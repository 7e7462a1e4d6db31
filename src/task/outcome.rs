//! What a task cost and how it went, in few enough bytes to read for every task at once.

use serde::{Deserialize, Serialize};

use super::{ModelUse, Purpose, State, Step, Task, TaskId};
use crate::engine::UNKNOWN_MODEL;
use crate::settings::{OPENCODE, Tier};
use crate::sys::text;

/// Stands for the engine of a step that an agent window did.
pub const WINDOW: &str = "window";

#[derive(Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub id: TaskId,
    pub title: String,
    pub state: State,
    pub is_change: bool,
    /// `None` if any of its cost is unknown.
    pub usd: Option<f64>,
    /// `None` if any of its work was not measured.
    pub tokens: Option<u64>,
    /// The size of its title, body and summary: what delegating it costs the one who delegates.
    pub handover_bytes: usize,
    /// Set once it is known whether the first round was enough.
    pub first_round: Option<FirstRound>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct FirstRound {
    pub member: String,
    pub engine: String,
    /// As `provider/id`.
    pub model: String,
    pub tier: Tier,
    pub passed: bool,
}

impl Task {
    pub fn outcome(&self) -> Outcome {
        let tokens = Some(self.spend.tokens).filter(|tokens| *tokens > 0);
        let tokens = tokens.filter(|_| self.spend.unmeasured_calls == 0);
        Outcome {
            id: self.id,
            title: format!("{} {}", self.reference(), text::abridge(&self.title, 80)),
            state: self.state(),
            // A plan's last task only repeats its parts, unless it needed rounds of its own.
            is_change: self.purpose == Purpose::Change
                || (self.purpose == Purpose::Whole && self.rounds > 0),
            usd: tokens.and(self.spend.cost()),
            tokens,
            handover_bytes: self.title.len() + self.body.len() + self.summary.len(),
            first_round: self.first_round(),
        }
    }

    fn first_round(&self) -> Option<FirstRound> {
        let passed = match self.rounds {
            _ if self.purpose != Purpose::Change => return None,
            0 => return None,
            1 if self.is_accepted() => true,
            1 if !self.work_due => return None,
            _ => false,
        };
        let member = self.authors.first().or(self.member.as_ref())?.clone();
        let by_window = self.window_steps.iter().any(|step| step.window == member);
        let (engine, model, tier) = match self.first_answered().filter(|_| !by_window) {
            Some(used) => (used.engine.as_str(), used.model(), used.tier),
            None if by_window => (WINDOW, UNKNOWN_MODEL, self.tier),
            None => return None,
        };
        Some(FirstRound {
            member,
            engine: engine.into(),
            model: match engine {
                OPENCODE => model.into(),
                engine => format!("{engine}/{model}"),
            },
            tier,
            passed,
        })
    }

    /// The first prompt for work, passing over those that met a limit or an outage and were not answered.
    fn first_answered(&self) -> Option<&ModelUse> {
        let prompts = || self.uses.iter().filter(|used| used.step == Step::Work);
        prompts().find(|used| used.calls > 0).or(prompts().next())
    }
}
