//! What OpenCode sends, as far as we read it. Times are milliseconds since 1970.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::engine::Tokens;

pub fn timestamp(milliseconds: f64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds as i64).unwrap_or(Timestamp::MAX)
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", content = "properties")]
pub enum Event {
    #[serde(rename = "session.created")]
    SessionCreated { info: Session },
    #[serde(rename = "session.status")]
    Status {
        #[serde(rename = "sessionID")]
        session: String,
        status: Status,
    },
    #[serde(rename = "session.error")]
    Error {
        #[serde(rename = "sessionID")]
        session: String,
        error: Problem,
    },
    #[serde(rename = "message.updated")]
    Message { info: Box<Message> },
    #[serde(rename = "message.part.updated")]
    Part { part: Part },
    #[serde(rename = "message.part.delta")]
    Delta {
        #[serde(rename = "sessionID")]
        session: String,
        #[serde(rename = "partID")]
        part: String,
        delta: String,
    },
    #[serde(rename = "permission.asked")]
    Permission(PermissionAsk),
    #[serde(rename = "question.asked")]
    Question(QuestionAsk),
    #[serde(rename = "server.instance.disposed")]
    Disposed {},
    /// A heartbeat, or anything else that only shows the server to be alive.
    #[serde(skip)]
    Other,
}

#[derive(Debug, Deserialize)]
pub struct Session {
    pub id: String,
    #[serde(rename = "parentID")]
    pub parent: Option<String>,
    pub time: SessionTime,
}

#[derive(Debug, Deserialize)]
pub struct SessionTime {
    pub updated: f64,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Status {
    Retry { message: String, next: f64 },
}

#[derive(Debug, Deserialize)]
pub struct PermissionAsk {
    pub id: String,
    #[serde(rename = "sessionID")]
    pub session: String,
    pub permission: String,
    #[serde(default)]
    pub patterns: Vec<String>,
}

#[derive(Debug, Deserialize)]
pub struct QuestionAsk {
    pub id: String,
    #[serde(rename = "sessionID")]
    pub session: String,
    pub questions: Vec<Value>,
}

/// The last message of a turn.
#[derive(Debug, Deserialize)]
pub struct Answer {
    pub info: Message,
    pub parts: Vec<Part>,
}

/// A model's message. A user's has no `modelID`, and so does not parse as one.
#[derive(Debug, Clone, Deserialize)]
pub struct Message {
    pub id: String,
    #[serde(rename = "sessionID")]
    pub session: String,
    pub agent: String,
    #[serde(rename = "providerID")]
    pub provider: String,
    #[serde(rename = "modelID")]
    pub model: String,
    pub time: MessageTime,
    pub cost: f64,
    pub tokens: Usage,
    pub finish: Option<String>,
    pub error: Option<Problem>,
    /// Set on the summary that replaces a conversation that has grown too long.
    #[serde(default)]
    pub summary: bool,
}

#[derive(Debug, Clone, Deserialize)]
pub struct MessageTime {
    pub created: f64,
    pub completed: Option<f64>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Usage {
    pub input: f64,
    pub output: f64,
    pub reasoning: f64,
    pub cache: CacheUsage,
}

impl From<&Usage> for Tokens {
    fn from(usage: &Usage) -> Self {
        Self {
            input: usage.input as u64,
            output: usage.output as u64,
            reasoning: usage.reasoning as u64,
            cache_read: usage.cache.read as u64,
            cache_write: usage.cache.write as u64,
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct CacheUsage {
    pub read: f64,
    pub write: f64,
}

#[derive(Debug, Deserialize)]
pub struct Part {
    pub id: String,
    #[serde(rename = "messageID")]
    pub message: String,
    #[serde(flatten)]
    pub content: Content,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Content {
    Text {
        text: String,
    },
    Tool {
        tool: String,
        #[serde(rename = "callID")]
        call: String,
        state: Box<ToolState>,
    },
    /// The last part of a model call.
    #[serde(rename = "step-finish")]
    Finish,
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
pub struct ToolState {
    pub status: String,
    #[serde(default)]
    pub input: Value,
    #[serde(default)]
    pub metadata: Value,
    /// Absent while the model is still writing the call.
    pub time: Option<ToolTime>,
}

#[derive(Debug, Deserialize)]
pub struct ToolTime {
    pub start: f64,
    pub end: Option<f64>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Problem {
    pub name: String,
    pub data: Value,
    /// Where a few of the server's errors have their text.
    pub message: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Agent {
    pub name: String,
    pub description: Option<String>,
    pub permission: Vec<Rule>,
}

/// Of the rules that match a call, the last one decides.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub permission: String,
    pub pattern: String,
    pub action: String,
}

impl Rule {
    pub fn new(permission: &str, pattern: &str, action: &str) -> Self {
        Self {
            permission: permission.into(),
            pattern: pattern.into(),
            action: action.into(),
        }
    }
}
