//! What OpenCode 1 sends, as far as we read it.

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::Value;

use crate::engine::fault::Fault;
use crate::engine::opencode::api;
use crate::engine::opencode::update::{
    self, Ask, Call, Problem, ToolUse, Update, Usage, timestamp,
};
use crate::sys::json::items;

#[derive(Deserialize)]
#[serde(tag = "type", content = "properties")]
enum Event {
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
        error: NamedError,
    },
    #[serde(rename = "message.updated")]
    Message { info: Box<Info> },
    #[serde(rename = "message.part.updated")]
    Part { part: Part },
    #[serde(rename = "message.part.delta")]
    Delta(update::Delta),
    #[serde(rename = "permission.asked")]
    Permission {
        id: String,
        #[serde(rename = "sessionID")]
        session: String,
        permission: String,
        #[serde(default)]
        patterns: Vec<String>,
    },
    #[serde(rename = "question.asked")]
    Question {
        id: String,
        #[serde(rename = "sessionID")]
        session: String,
        questions: Vec<Value>,
    },
    #[serde(rename = "server.instance.disposed")]
    Disposed {},
}

/// `None` for an event that only shows the server to be alive.
pub fn decode(event: &str) -> Option<Update> {
    Some(match serde_json::from_str(event).ok()? {
        Event::SessionCreated { info } => Update::Subagent {
            session: info.id,
            parent: info.parent?,
        },
        Event::Status {
            session,
            status: Status::Retry { message, next },
        } => Update::Retry {
            session,
            fault: Fault::new(message),
            at: timestamp(next),
        },
        Event::Error { session, error } => Update::Problem {
            session,
            problem: error.into(),
        },
        Event::Message { info } => Update::Call(Box::new((*info).into())),
        Event::Part { part } => Update::Part(part.into()),
        Event::Delta(delta) => Update::Delta(delta),
        Event::Permission {
            id,
            session,
            permission,
            patterns,
        } => Update::Permission(Ask {
            id,
            session,
            wishes: vec![format!("{permission} {}", patterns.join(", "))],
        }),
        Event::Question {
            id,
            session,
            questions,
        } => {
            let wishes = questions.iter().map(|it| it["question"].to_string());
            Update::Question(Ask {
                id,
                session,
                wishes: wishes.collect(),
            })
        }
        Event::Disposed {} => Update::Reloaded,
    })
}

#[derive(Deserialize)]
pub struct Session {
    id: String,
    #[serde(rename = "parentID")]
    parent: Option<String>,
    title: String,
    directory: PathBuf,
    time: SessionTime,
}

#[derive(Deserialize)]
struct SessionTime {
    updated: f64,
}

impl From<Session> for api::Session {
    fn from(session: Session) -> Self {
        Self {
            id: session.id,
            parent: session.parent,
            title: session.title,
            directory: session.directory,
            updated: timestamp(session.time.updated),
        }
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Status {
    Retry { message: String, next: f64 },
}

#[derive(Deserialize)]
pub struct Message {
    info: Info,
    parts: Vec<Part>,
}

impl From<Message> for update::Message {
    fn from(message: Message) -> Self {
        Self {
            call: message.info.into(),
            parts: message.parts.into_iter().map(Into::into).collect(),
        }
    }
}

/// Of a model's message. A user's has no `modelID`, and so does not parse as one.
#[derive(Deserialize)]
struct Info {
    id: String,
    #[serde(rename = "sessionID")]
    session: String,
    agent: String,
    #[serde(rename = "providerID")]
    provider: String,
    #[serde(rename = "modelID")]
    model: String,
    time: MessageTime,
    cost: f64,
    tokens: Usage,
    finish: Option<String>,
    error: Option<NamedError>,
    #[serde(default)]
    summary: bool,
}

#[derive(Deserialize)]
struct MessageTime {
    created: f64,
    completed: Option<f64>,
}

impl From<Info> for Call {
    fn from(info: Info) -> Self {
        Self {
            id: info.id,
            session: info.session,
            agent: info.agent,
            provider: info.provider,
            model: info.model,
            created: timestamp(info.time.created),
            completed: info.time.completed.map(timestamp),
            tokens: info.tokens.into(),
            cost: info.cost,
            finish: info.finish,
            problem: info.error.map(Into::into),
            is_summary: info.summary,
        }
    }
}

#[derive(Deserialize)]
struct Part {
    id: String,
    #[serde(rename = "messageID")]
    message: String,
    #[serde(flatten)]
    content: Content,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Content {
    Text {
        text: String,
    },
    Tool {
        tool: String,
        #[serde(rename = "callID")]
        call: String,
        state: Value,
    },
    #[serde(rename = "step-finish")]
    Finish,
    #[serde(other)]
    Other,
}

impl From<Part> for update::Part {
    fn from(part: Part) -> Self {
        let content = match part.content {
            Content::Text { text } => update::Content::Text(text),
            Content::Tool { tool, call, state } => {
                tool_use(tool, call, state).map_or(update::Content::Other, update::Content::Tool)
            }
            Content::Finish => update::Content::Finish,
            Content::Other => update::Content::Other,
        };
        Self {
            id: part.id,
            call: part.message,
            content,
        }
    }
}

/// `None` while the model is still writing the call.
fn tool_use(name: String, id: String, mut state: Value) -> Option<Box<ToolUse>> {
    let exit = state["metadata"]["exit"].as_i64();
    let result = state["output"].as_str().or(state["error"].as_str());
    Some(Box::new(ToolUse {
        start: timestamp(state["time"]["start"].as_f64()?),
        end: state["time"]["end"].as_f64().map(timestamp),
        result: result.unwrap_or_default().into(),
        // A call of a tool that does not exist becomes one of this tool.
        failed: state["status"] != "completed"
            || exit.is_some_and(|code| code != 0)
            || name == "invalid",
        subagent: state["metadata"]["sessionId"].as_str().map(String::from),
        input: state["input"].take(),
        id,
        name,
    }))
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NamedError {
    name: String,
    data: Value,
    /// Where a few of the server's errors have their text.
    message: Option<String>,
}

impl From<NamedError> for Problem {
    fn from(error: NamedError) -> Self {
        let (name, data) = (error.name, error.data);
        let issues = items(&data["issues"]).filter_map(|issue| issue["message"].as_str());
        let said = [&data["path"], &data["message"]].map(Value::as_str);
        let said = said.into_iter().flatten().chain(error.message.as_deref());
        let text = said.chain(issues).collect::<Vec<_>>().join(": ");
        let wait = data["responseHeaders"]["retry-after"].as_str();
        let wait = wait
            .and_then(|seconds| seconds.parse().ok())
            .map(SignedDuration::from_secs);
        let status = data["statusCode"].as_u64();
        // No HTTP status means that the provider never answered.
        let is_unanswered = name == "APIError" && status.is_none();
        let unanswered = if is_unanswered { "network" } else { "" };
        let body = data["responseBody"].as_str().unwrap_or_default();
        match name.as_str() {
            "MessageAbortedError" => Self::Aborted,
            _ if name.starts_with("Config") => Self::Configuration(text),
            _ => Self::Fault(Fault {
                status,
                details: format!("{name} {unanswered} {body}"),
                retry_at: wait.and_then(|wait| Timestamp::now().checked_add(wait).ok()),
                message: if text.is_empty() { name } else { text },
            }),
        }
    }
}
