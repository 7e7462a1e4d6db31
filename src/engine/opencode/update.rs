//! What a server says of a conversation, in terms that hold for both versions.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::engine::Tokens;
use crate::engine::fault::Fault;

pub enum Update {
    Subagent {
        session: String,
        parent: String,
    },
    Call(Box<Call>),
    Part(Part),
    /// More of a text part.
    Delta(Delta),
    /// The model is thinking, or writing a tool call.
    Busy {
        session: String,
    },
    Retry {
        session: String,
        fault: Fault,
        at: Timestamp,
    },
    /// The conversation may yet recover from it.
    Problem {
        session: String,
        problem: Problem,
    },
    Permission(Ask),
    Question(Ask),
    Ended {
        session: String,
        problem: Option<Problem>,
    },
    Reloaded,
}

#[derive(Deserialize)]
pub struct Delta {
    #[serde(rename = "sessionID")]
    pub session: String,
    #[serde(rename = "partID")]
    pub part: String,
    #[serde(rename = "delta")]
    pub text: String,
}

#[derive(Debug, Clone)]
pub enum Problem {
    Aborted,
    Configuration(String),
    Fault(Fault),
}

/// A request for permission, or a question.
pub struct Ask {
    pub id: String,
    pub session: String,
    /// What is wanted, in words: one for each question.
    pub wishes: Vec<String>,
}

/// One model call, as it stands.
#[derive(Debug, Clone, Default)]
pub struct Call {
    pub id: String,
    pub session: String,
    pub agent: String,
    pub provider: String,
    pub model: String,
    pub created: Timestamp,
    pub completed: Option<Timestamp>,
    pub tokens: Tokens,
    /// 0 for a model whose price OpenCode does not know.
    pub cost: f64,
    pub finish: Option<String>,
    pub problem: Option<Problem>,
    /// It writes the summary that replaces a conversation that has grown too long.
    pub is_summary: bool,
}

pub struct Message {
    pub call: Call,
    pub parts: Vec<Part>,
}

pub struct Part {
    pub id: String,
    /// The model call that it is part of.
    pub call: String,
    pub content: Content,
}

pub enum Content {
    Text(String),
    Tool(Box<ToolUse>),
    /// The last part of a model call.
    Finish,
    Other,
}

#[derive(Debug, Clone, Default)]
pub struct ToolUse {
    pub id: String,
    pub name: String,
    pub input: Value,
    pub start: Timestamp,
    /// `None` while it runs.
    pub end: Option<Timestamp>,
    pub result: String,
    pub failed: bool,
    /// The conversation of the subagent that it asked.
    pub subagent: Option<String>,
}

/// Both versions give times as milliseconds since 1970.
pub fn timestamp(milliseconds: f64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds as i64).unwrap_or(Timestamp::MAX)
}

/// Both versions count tokens in this form.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Usage {
    input: f64,
    output: f64,
    reasoning: f64,
    cache: CacheUsage,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct CacheUsage {
    read: f64,
    write: f64,
}

impl From<Usage> for Tokens {
    fn from(usage: Usage) -> Self {
        Self {
            input: usage.input as u64,
            output: usage.output as u64,
            reasoning: usage.reasoning as u64,
            cache_read: usage.cache.read as u64,
            cache_write: usage.cache.write as u64,
        }
    }
}

impl Problem {
    pub fn text(&self) -> String {
        match self {
            Self::Aborted => "the conversation was aborted on the server".into(),
            Self::Configuration(text) => text.clone(),
            Self::Fault(fault) => fault.text(),
        }
    }

    pub fn into_failure(self) -> crate::engine::Failure {
        use crate::engine::{Failure, FailureKind};
        let error = crate::error::Error::new(self.text());
        match self {
            Self::Aborted => Failure::new(FailureKind::Outage, error),
            Self::Configuration(_) => Failure::of_setup(
                error
                    .context("OpenCode cannot load its configuration")
                    .hint("correct that file; a server that has read it needs a restart (`squad-oc server stop`)"),
            ),
            Self::Fault(fault) => fault.into_failure(super::REPORTER),
        }
    }
}
