//! A span, as one line of `spans.jsonl` holds it.

use std::collections::BTreeMap;
use std::fmt::Display;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::usage::Tally;
use crate::engine::Tokens;
use crate::sys::{files, ids, secrets, text};

pub const CHAT: &str = "gen_ai.chat";
pub const TOOL: &str = "gen_ai.execute_tool";
/// A turn that was made in OpenCode itself, or by a subagent.
pub const SESSION: &str = "squad-oc.session";

pub const AGENT: &str = "agent";
pub const PARENT_SESSION: &str = "parent_session_id";
/// On a subagent's spans: the conversation that the user sees.
pub const SESSION_GROUP: &str = "session.id";
pub const OPEN: &str = "squad.open";
pub const TOOL_NAME: &str = "gen_ai.tool.name";
pub const FINISH_REASON: &str = "finish_reason";
pub const ERROR_MESSAGE: &str = "error.message";
/// Keeps a line well under the longest that is read.
const MAX_TEXT_BYTES: usize = 64 << 10;
const MAX_ATTRIBUTE_BYTES: usize = 2000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Span {
    pub name: String,
    pub trace_id: String,
    pub span_id: String,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub parent_span_id: String,
    pub start: Timestamp,
    pub end: Timestamp,
    #[serde(default)]
    pub status: Status,
    #[serde(default, deserialize_with = "null_as_empty")]
    pub attributes: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub session_id: String,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub message_id: String,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub agent: String,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub provider: String,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub model: String,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub input_tokens: u64,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub output_tokens: u64,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub reasoning_tokens: u64,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub cache_read_tokens: u64,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub cache_write_tokens: u64,
    /// Dollars; `None` if the model has no price.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub cost: Option<f64>,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub prompt: String,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub completion: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Status {
    #[default]
    Ok,
    Error,
}

pub(super) fn fit_text(text: &str) -> String {
    scrub_and_abridge(text, MAX_TEXT_BYTES)
}

fn scrub_and_abridge(text: &str, bytes: usize) -> String {
    text::abridge(&secrets::scrub(text), bytes)
}

fn is_unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn null_as_empty<'de, D: serde::Deserializer<'de>>(
    source: D,
) -> Result<BTreeMap<String, String>, D::Error> {
    Option::deserialize(source).map(Option::unwrap_or_default)
}

impl Span {
    /// Its id follows from `trace_id`, so appending a trace's root again replaces the earlier one.
    pub fn root(name: &str, trace_id: &str, start: Timestamp) -> Self {
        Self {
            name: name.into(),
            trace_id: trace_id.into(),
            span_id: ids::digest(trace_id, 16),
            start,
            end: start,
            ..Self::default()
        }
    }

    pub fn child(&self, name: &str, start: Timestamp) -> Self {
        Self {
            span_id: ids::random(16),
            parent_span_id: self.span_id.clone(),
            ..Self::root(name, &self.trace_id, start)
        }
    }

    /// Attributes are exported, so they must not hold a prompt or a reply. A span with the
    /// attribute `agent` is exported as that agent's invocation.
    pub fn attribute(mut self, key: &str, value: impl Display) -> Self {
        let value = scrub_and_abridge(&value.to_string(), MAX_ATTRIBUTE_BYTES);
        self.attributes.insert(key.into(), value);
        self
    }

    /// Ends the span now. The error's text is kept in the file and never exported.
    pub fn finish(self, error: Option<String>) -> Self {
        self.ended(Timestamp::now(), error)
    }

    pub(super) fn ended(mut self, end: Timestamp, error: Option<String>) -> Self {
        self.end = end.max(self.start);
        let Some(error) = error else { return self };
        self.status = Status::Error;
        self.attribute(ERROR_MESSAGE, error)
    }

    /// Marks a span that has not ended, and so will be written again.
    pub fn open_if(self, is_open: bool) -> Self {
        match is_open {
            true => self.attribute(OPEN, true),
            false => self,
        }
    }

    pub fn is_open(&self) -> bool {
        self.attributes.contains_key(OPEN)
    }

    pub fn outcome(&self) -> &'static str {
        match self.status {
            _ if self.is_open() => "OPEN",
            Status::Ok => "OK",
            Status::Error => "ERROR",
        }
    }

    /// `None` for a line that is cut short, or is not a span.
    pub(super) fn parse(line: &[u8]) -> Option<Self> {
        let span = serde_json::from_str(&files::decode(line)).ok();
        span.filter(Self::has_valid_ids)
    }

    fn has_valid_ids(&self) -> bool {
        let is_hex =
            |id: &str, digits| id.len() == digits && id.bytes().all(|b| b.is_ascii_hexdigit());
        is_hex(&self.trace_id, 32)
            && is_hex(&self.span_id, 16)
            && (self.is_root() || is_hex(&self.parent_span_id, 16))
    }

    pub fn is_root(&self) -> bool {
        self.parent_span_id.is_empty()
    }

    /// Empty unless this is a model call. One that failed before it used a token does not count.
    pub(super) fn tally(&self) -> Tally {
        let used_nothing = self.status == Status::Error && self.tokens().total() == 0;
        if self.name != CHAT || (used_nothing && self.cost.is_none()) {
            return Tally::default();
        }
        Tally::of_call(self.tokens(), self.cost)
    }

    pub fn tokens(&self) -> Tokens {
        Tokens {
            input: self.input_tokens,
            output: self.output_tokens,
            reasoning: self.reasoning_tokens,
            cache_read: self.cache_read_tokens,
            cache_write: self.cache_write_tokens,
        }
    }
}
