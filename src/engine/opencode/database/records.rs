//! What is read from either version's messages. Times are milliseconds since 1970.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::Deserialize;

use crate::engine::{ModelCall, Tokens, ToolCall, UNKNOWN_MODEL};
use crate::sys::text;

/// Stands for the agent of calls that are only in a session's total.
const UNLISTED_AGENT: &str = "title or undone";
const MAX_ERROR_BYTES: usize = 1000;
/// A smaller cost is only a rounding error.
const LEAST_DOLLARS: f64 = 1e-9;

/// Who made a model call, and what it used.
#[derive(Debug, Clone)]
pub struct Charge<'a> {
    pub agent: Cow<'a, str>,
    pub provider: Cow<'a, str>,
    pub model: Cow<'a, str>,
    /// `None` if its row is damaged.
    pub tokens: Option<Tokens>,
    /// OpenCode gives 0 for a model whose price it does not know.
    pub(super) dollars: f64,
}

/// What several calls used.
#[derive(Debug, Clone, Copy, Default)]
pub struct Total {
    pub tokens: Tokens,
    pub dollars: f64,
}

/// A user's message and the model's answers to it.
pub struct StoredTurn {
    /// That of the user's message, or of the first reply if nobody asked.
    pub id: String,
    pub began: i64,
    /// Never empty.
    pub replies: Vec<Reply>,
}

/// One model call, which may still be running.
pub struct Reply {
    pub id: String,
    pub session: String,
    pub turn: String,
    pub charge: Charge<'static>,
    pub created: i64,
    /// When it was completed, or else last changed.
    pub touched: i64,
    pub is_complete: bool,
    pub ends_its_turn: bool,
    /// What ended the turn after this call had succeeded.
    pub(super) later_error: Option<String>,
    pub(super) error: Option<String>,
    pub(super) finish: Option<String>,
    /// Version 2 has it in the same row.
    pub(super) content: Content,
}

#[derive(Clone, Default)]
pub struct Content {
    pub texts: Vec<String>,
    pub tools: Vec<Tool>,
}

#[derive(Clone)]
pub struct Tool {
    pub id: String,
    pub name: String,
    pub start: i64,
    pub end: Option<i64>,
    pub failed: bool,
    /// Whether it asks a subagent, whose session may not be named yet.
    pub delegates: bool,
    pub subagent: Option<String>,
}

/// Tokens, as both versions write them.
#[derive(Deserialize)]
pub struct Counts {
    input: f64,
    output: f64,
    reasoning: f64,
    cache: CacheCounts,
}

#[derive(Deserialize)]
struct CacheCounts {
    read: f64,
    write: f64,
}

impl From<&Counts> for Tokens {
    fn from(counts: &Counts) -> Self {
        Self {
            input: counts.input as u64,
            output: counts.output as u64,
            reasoning: counts.reasoning as u64,
            cache_read: counts.cache.read as u64,
            cache_write: counts.cache.write as u64,
        }
    }
}

impl Charge<'_> {
    /// The usage of a call whose row cannot be read.
    pub(super) const UNKNOWN: Charge<'static> = Charge {
        agent: Cow::Borrowed(UNKNOWN_MODEL),
        provider: Cow::Borrowed(UNKNOWN_MODEL),
        model: Cow::Borrowed(UNKNOWN_MODEL),
        tokens: None,
        dollars: 0.0,
    };

    /// `None` if the model has no price.
    pub fn cost(&self) -> Option<f64> {
        Some(self.dollars).filter(|cost| *cost > 0.0)
    }

    pub fn into_owned(self) -> Charge<'static> {
        Charge {
            agent: self.agent.into_owned().into(),
            provider: self.provider.into_owned().into(),
            model: self.model.into_owned().into(),
            tokens: self.tokens,
            dollars: self.dollars,
        }
    }

    /// A call that says nothing and takes no time.
    pub fn to_call(&self, id: String, session: &str, at: i64) -> ModelCall {
        ModelCall {
            id,
            conversation: session.into(),
            agent: self.agent.to_string(),
            provider: self.provider.to_string(),
            model: self.model.to_string(),
            start: timestamp(at),
            end: timestamp(at),
            tokens: self.tokens.unwrap_or_default(),
            cost: self.cost(),
            ..ModelCall::default()
        }
    }
}

impl Total {
    pub fn add(&mut self, tokens: Tokens, cost: Option<f64>) {
        self.tokens = self.tokens.join(tokens, u64::saturating_add);
        self.dollars += cost.unwrap_or_default();
    }

    /// What this has beyond `counted`: the call that gave a session its title, and those undone.
    pub fn beyond(&self, counted: &Self) -> Option<Charge<'static>> {
        let rest = self.tokens.join(counted.tokens, u64::saturating_sub);
        let lacking = counted.tokens.join(self.tokens, u64::saturating_sub);
        let dollars = Some(self.dollars - counted.dollars).filter(|rest| *rest > LEAST_DOLLARS);
        (rest.total() > 0 && lacking.total() == 0).then(|| Charge {
            agent: UNLISTED_AGENT.into(),
            tokens: Some(rest),
            dollars: dollars.unwrap_or_default(),
            ..Charge::UNKNOWN
        })
    }
}

impl Reply {
    /// Its tokens are written once, as it is completed.
    pub fn is_measured(&self) -> bool {
        self.charge.tokens.is_some_and(|tokens| tokens.total() > 0)
    }

    /// Why its turn failed, if this is the last reply.
    pub fn failure(&self) -> Option<String> {
        let said = self.error.as_ref().or(self.later_error.as_ref());
        said.map(|text| fit_error(text))
    }

    /// `None` if the model never answered. What never ended is taken to end with its last change.
    pub(super) fn to_call(&self, content: Content) -> Option<ModelCall> {
        let text = content.texts.join("\n\n");
        if !self.is_measured() && text.is_empty() && content.tools.is_empty() {
            return None;
        }
        // A message stays open while its tools run, which is no longer the model's time.
        let last_tool = content.tools.iter().map(|tool| tool.start).max();
        let tools = content.tools.into_iter().map(|tool| ToolCall {
            id: tool.id,
            name: tool.name,
            start: timestamp(tool.start),
            end: timestamp(tool.end.unwrap_or(self.touched)),
            failed: tool.failed,
            subagent: tool.subagent,
        });
        Some(ModelCall {
            end: timestamp(last_tool.unwrap_or(self.touched)),
            text,
            finish: self.finish.clone(),
            error: self.error.as_deref().map(fit_error),
            tools: tools.collect(),
            ..(self.charge).to_call(self.id.clone(), &self.session, self.created)
        })
    }
}

/// A command that exits with an error is `completed` all the same.
pub fn has_failed(status: &str, exit: &serde_json::Value) -> bool {
    status != "completed" || exit.as_i64().is_some_and(|code| code != 0)
}

fn fit_error(text: &str) -> String {
    text::brief(text, MAX_ERROR_BYTES)
}

fn timestamp(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or(Timestamp::UNIX_EPOCH)
}
