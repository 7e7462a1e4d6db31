//! A span, as one line of `spans.jsonl` holds it.

use std::collections::BTreeMap;
use std::fmt::Display;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::engine::{ModelCall, Prompt, Tokens, ToolCall, Turn};
use crate::sys::{ids, secrets, text};

pub const CHAT: &str = "gen_ai.chat";
pub const TOOL: &str = "gen_ai.execute_tool";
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

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "OK",
            Self::Error => "ERROR",
        }
    }
}

fn fit_to_keep(text: &str, bytes: usize) -> String {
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
        let value = fit_to_keep(&value.to_string(), MAX_ATTRIBUTE_BYTES);
        self.attributes.insert(key.into(), value);
        self
    }

    /// Ends the span now. The error's text is kept in the file and never exported.
    pub fn finish(self, error: Option<String>) -> Self {
        self.ended(Timestamp::now(), error)
    }

    fn ended(mut self, end: Timestamp, error: Option<String>) -> Self {
        self.end = end.max(self.start);
        let Some(error) = error else { return self };
        self.status = Status::Error;
        self.attribute(ERROR_MESSAGE, error)
    }

    pub(super) fn has_valid_ids(&self) -> bool {
        let is_hex =
            |id: &str, digits| id.len() == digits && id.bytes().all(|b| b.is_ascii_hexdigit());
        is_hex(&self.trace_id, 32)
            && is_hex(&self.span_id, 16)
            && (self.is_root() || is_hex(&self.parent_span_id, 16))
    }

    pub fn is_root(&self) -> bool {
        self.parent_span_id.is_empty()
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

/// The model calls and tool calls of a turn, as children of `step`.
pub fn turn_spans(step: &Span, prompt: &Prompt, turn: &Turn) -> Vec<Span> {
    let mut spans = Vec::new();
    for call in &turn.calls {
        spans.push(chat_span(step, call));
        spans.extend(call.tools.iter().map(|tool| tool_span(step, call, tool)));
    }
    if let Some(first) = spans.first_mut() {
        first.prompt = fit_to_keep(&prompt.text, MAX_TEXT_BYTES);
    }
    spans
}

fn chat_span(step: &Span, call: &ModelCall) -> Span {
    let mut span = Span {
        span_id: ids::digest(&call.id, 16),
        session_id: call.conversation.clone(),
        message_id: call.id.clone(),
        agent: call.agent.clone(),
        provider: call.provider.clone(),
        model: call.model.clone(),
        input_tokens: call.tokens.input,
        output_tokens: call.tokens.output,
        reasoning_tokens: call.tokens.reasoning,
        cache_read_tokens: call.tokens.cache_read,
        cache_write_tokens: call.tokens.cache_write,
        cost: call.cost,
        completion: fit_to_keep(&call.text, MAX_TEXT_BYTES),
        ..step.child(CHAT, call.start)
    };
    if let Some(reason) = &call.finish {
        span = span.attribute(FINISH_REASON, reason);
    }
    span.ended(call.end, call.error.clone())
}

fn tool_span(step: &Span, call: &ModelCall, tool: &ToolCall) -> Span {
    let span = Span {
        span_id: ids::digest(format!("{} {}", call.id, tool.id), 16),
        session_id: call.conversation.clone(),
        agent: call.agent.clone(),
        ..step.child(TOOL, tool.start)
    };
    span.attribute(TOOL_NAME, &tool.name)
        .attribute("gen_ai.tool.call.id", &tool.id)
        .ended(tool.end, tool.failed.then(|| "the tool failed".into()))
}
