//! Version 1's tables. A message has its figures, and its text and tools are rows of `part`.

use std::borrow::Cow;
use std::collections::HashMap;

use rusqlite::Row;
use serde::Deserialize;
use serde_json::Value;

use super::Database;
use super::format::{ChargeVisitor, Format};
use super::records::{Charge, Content, Counts, Reply, StoredTurn, Tool, Total, has_failed};
use crate::error::{Error, Result};

pub const SESSIONS: &str = "session";
pub const MESSAGES: &str = "message";
/// How a user's message begins. It may go on with whole diffs.
const FROM_USER: &[u8] = br#"{"role":"user""#;
/// How many of a session's last messages may have asked a subagent that is starting now.
const ASKERS: i64 = 20;

pub struct Tables;

/// The part of a message that is needed to add it up.
#[derive(Deserialize)]
struct Figures<'a> {
    role: &'a str,
    #[serde(borrow, default)]
    agent: Cow<'a, str>,
    /// What older versions called the agent.
    #[serde(borrow, default)]
    mode: Cow<'a, str>,
    #[serde(borrow, default, rename = "providerID")]
    provider: Cow<'a, str>,
    #[serde(borrow, default, rename = "modelID")]
    model: Cow<'a, str>,
    #[serde(default)]
    cost: f64,
    tokens: Option<Counts>,
}

#[derive(Deserialize)]
struct Outcome {
    #[serde(rename = "parentID")]
    turn: Option<String>,
    time: MessageTime,
    finish: Option<String>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct MessageTime {
    completed: Option<f64>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Part {
    Text {
        text: String,
    },
    Tool {
        tool: String,
        #[serde(rename = "callID")]
        call: String,
        state: Box<ToolState>,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct ToolState {
    status: String,
    #[serde(default)]
    metadata: Value,
    /// Absent while the model is still writing the call.
    time: Option<ToolTime>,
}

#[derive(Deserialize)]
struct ToolTime {
    start: f64,
    end: Option<f64>,
}

impl Format for Tables {
    fn schema(&self) -> &'static [(&'static str, &'static str)] {
        &[
            (
                SESSIONS,
                "id parent_id directory title time_created time_updated",
            ),
            (MESSAGES, "id session_id time_created time_updated data"),
            ("part", "id message_id data"),
        ]
    }

    fn sessions(&self) -> &'static str {
        SESSIONS
    }

    fn messages(&self) -> &'static str {
        MESSAGES
    }

    fn parent(&self) -> String {
        "parent_id".into()
    }

    fn charges(&self, from: &Database, session: &str, visit: ChargeVisitor) -> Result<()> {
        let sql = "SELECT id, time_created, data FROM message WHERE session_id = ?
                   ORDER BY time_created";
        from.each_row(MESSAGES, Some(session), sql, [session], |row| {
            let at = row.get(1)?;
            let read = charge(row.get_ref(2)?.as_bytes()?);
            if let Some(charge) = read.inspect_err(|_| visit(at, &Charge::UNKNOWN))? {
                visit(at, &charge);
            }
            Ok(())
        })
    }

    /// It is only the sum of the messages.
    fn total(&self, _: &Database, _: &str) -> Result<Option<Total>> {
        Ok(None)
    }

    fn turns(&self, from: &Database, session: &str, since: i64) -> Result<Vec<StoredTurn>> {
        let sql = "SELECT id, time_created, time_updated, data FROM message
                   WHERE session_id = ? AND time_created >= ? ORDER BY time_created, id";
        let (mut turns, mut asked) = (Vec::<StoredTurn>::new(), HashMap::<String, i64>::new());
        from.each_row(MESSAGES, Some(session), sql, (session, since), |row| {
            let Some(reply) = reply(session, row)? else {
                asked.insert(row.get(0)?, row.get(1)?);
                return Ok(());
            };
            let began = asked.get(&reply.turn).copied();
            match turns.last_mut() {
                Some(turn) if turn.id == reply.turn => turn.replies.push(reply),
                // A prompt can be queued while the turn before it goes on.
                None if since > 0 && began.is_none() && reply.created > since => {}
                _ => turns.push(StoredTurn {
                    id: reply.turn.clone(),
                    began: began.unwrap_or(reply.created),
                    replies: vec![reply],
                }),
            }
            Ok(())
        })?;
        Ok(turns)
    }

    fn askers(&self, from: &Database, session: &str, at: i64) -> Result<Vec<Reply>> {
        let sql = "SELECT id, time_created, time_updated, data FROM message
                   WHERE session_id = ? AND time_created <= ? ORDER BY time_created DESC LIMIT ?";
        let (mut replies, values) = (Vec::new(), (session, at, ASKERS));
        from.each_row(MESSAGES, Some(session), sql, values, |row| {
            replies.extend(reply(session, row)?);
            Ok(())
        })?;
        Ok(replies)
    }

    fn prompt(&self, from: &Database, session: &str, turn: &str) -> Result<String> {
        Ok(parts(from, session, turn)?.texts.join("\n\n"))
    }

    fn content(&self, from: &Database, reply: &Reply) -> Result<Content> {
        parts(from, &reply.session, &reply.id)
    }
}

/// `None` for a user's message.
fn charge(data: &[u8]) -> Result<Option<Charge<'_>>> {
    if data.starts_with(FROM_USER) {
        return Ok(None);
    }
    let figures: Figures = serde_json::from_str(str::from_utf8(data)?)?;
    if figures.role != "assistant" {
        return Ok(None);
    }
    let tokens = figures.tokens.as_ref();
    let tokens = tokens.ok_or_else(|| Error::new("it has no `tokens`"))?;
    Ok(Some(Charge {
        tokens: Some(tokens.into()),
        agent: match figures.agent.is_empty() {
            true => figures.mode,
            false => figures.agent,
        },
        provider: figures.provider,
        model: figures.model,
        dollars: figures.cost,
    }))
}

/// `None` for a user's message.
fn reply(session: &str, row: &Row) -> Result<Option<Reply>> {
    let (id, data): (String, _) = (row.get(0)?, row.get_ref(3)?.as_bytes()?);
    let Some(charge) = charge(data)? else {
        return Ok(None);
    };
    let outcome: Outcome = serde_json::from_slice(data)?;
    let completed = outcome.time.completed.map(|time| time as i64);
    let goes_on = outcome.error.is_none() && outcome.finish.as_deref() == Some("tool-calls");
    Ok(Some(Reply {
        turn: outcome.turn.unwrap_or_else(|| id.clone()),
        id,
        session: session.into(),
        charge: charge.into_owned(),
        created: row.get(1)?,
        touched: completed.map_or_else(|| row.get(2), Ok)?,
        is_complete: completed.is_some(),
        ends_its_turn: completed.is_some() && !goes_on,
        later_error: None,
        error: outcome.error.as_ref().map(error_text),
        finish: outcome.finish,
        content: Content::default(),
    }))
}

fn error_text(error: &Value) -> String {
    let said = [&error["data"]["message"], &error["message"], &error["name"]];
    let mut said = said.into_iter().filter_map(Value::as_str);
    let text = said.find(|text| !text.is_empty());
    text.unwrap_or("the call failed").into()
}

fn parts(from: &Database, session: &str, message: &str) -> Result<Content> {
    let sql = "SELECT id, data FROM part WHERE message_id = ? ORDER BY id";
    let mut content = Content::default();
    from.each_row("part", Some(session), sql, [message], |row| {
        match serde_json::from_slice(row.get_ref(1)?.as_bytes()?)? {
            Part::Text { text } => content.texts.push(text),
            Part::Tool { tool, call, state } => content.tools.extend(state.tool(call, tool)),
            Part::Other => {}
        }
        Ok(())
    })?;
    Ok(content)
}

impl ToolState {
    fn tool(&self, id: String, name: String) -> Option<Tool> {
        let time = self.time.as_ref()?;
        let subagent = self.metadata["sessionId"].as_str().map(String::from);
        Some(Tool {
            id,
            name,
            start: time.start as i64,
            end: time.end.map(|time| time as i64),
            failed: has_failed(&self.status, &self.metadata["exit"]),
            delegates: subagent.is_some(),
            subagent,
        })
    }
}
