//! What a task cost and how it went, in few enough bytes to read for every task at once.

use jiff::Timestamp;
use rusqlite::{Transaction, params};
use serde::{Deserialize, Serialize};

use super::spending::WINDOW;
use super::{Ledger, ModelUse, Purpose, State, Step, Task, TaskId};
use crate::engine::UNKNOWN_MODEL;
use crate::error::Result;
use crate::settings::{OPENCODE, Tier};
use crate::sys::text;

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
    /// What a manager writes to hand it over, and reads when it comes back.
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
    fn outcome(&self) -> Outcome {
        let tokens = Some(self.spend.tokens).filter(|tokens| *tokens > 0);
        let tokens = tokens.filter(|_| self.spend.unmeasured_calls == 0);
        Outcome {
            id: self.id,
            title: format!("{} {}", self.reference(), text::abridge(&self.title, 80)),
            state: self.state(),
            // A plan's last task is its parts once more, unless they had to be fitted together.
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
        let prompts = self.uses.iter().filter(|used| used.step == Step::Work);
        prompts
            .clone()
            .find(|used| used.calls > 0)
            .or(prompts.clone().next())
    }
}

/// Its time moves only when its state does, so that tidying up does not make an old task recent.
pub(super) fn save(transaction: &Transaction, task: &Task) -> Result<()> {
    let sql = "INSERT INTO outcomes VALUES (?1, ?2, ?3, ?4)
               ON CONFLICT DO UPDATE SET at = iif(state = ?2, at, ?3), state = ?2, facts = ?4";
    let outcome = task.outcome();
    transaction.prepare_cached(sql)?.execute(params![
        task.id,
        outcome.state.to_string(),
        task.updated.as_millisecond(),
        serde_json::to_string(&outcome)?
    ])?;
    Ok(())
}

impl Ledger {
    /// Newest task first, each with the time at which it came to its present state.
    pub fn outcomes(&self, count: Option<u32>) -> Result<Vec<(Timestamp, Outcome)>> {
        let sql = "SELECT at, facts FROM outcomes ORDER BY task DESC LIMIT coalesce(?, -1)";
        let mut query = self.store.read().prepare_cached(sql)?;
        let rows = query.query_and_then([count], |row| {
            let outcome = serde_json::from_str(row.get_ref(1)?.as_str()?)?;
            Ok((Timestamp::from_millisecond(row.get(0)?)?, outcome))
        })?;
        rows.collect()
    }

    pub fn count_in(&self, states: &[State]) -> Result<u32> {
        let sql = "SELECT count(*) FROM tasks WHERE state IN (SELECT value FROM json_each(?))";
        let mut query = self.store.read().prepare_cached(sql)?;
        Ok(query.query_row([serde_json::to_string(states)?], |row| row.get(0))?)
    }
}
