//! Messages, read back as the turns and calls that a live conversation gives.

use std::collections::HashMap;

use rusqlite::{OptionalExtension, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Database, unknown_schema};
use crate::engine::ModelCall;
use crate::engine::opencode::transcript::Transcript;
use crate::engine::opencode::wire::{self, Content, Message, Part};
use crate::error::Result;

/// How many of a session's last replies may have asked a subagent that is starting now.
const ASKERS: i64 = 20;

/// The newest row of `message`. No time of change is indexed, but new rows come after this one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    row: i64,
    /// A row's number is used again after it is deleted.
    id: String,
}

/// A user's message and the model's answers to it. Times are milliseconds since 1970.
pub struct StoredTurn {
    /// That of the user's message.
    pub id: String,
    pub began: i64,
    /// Never empty.
    pub replies: Vec<Reply>,
}

/// One model call, which may still be running.
pub struct Reply {
    message: Message,
    turn: String,
    pub created: i64,
    /// When it was completed, or else last changed.
    pub touched: i64,
}

/// The tool call by which a session asked a subagent.
pub struct Delegation {
    pub reply: Reply,
    pub tool: String,
}

#[derive(Deserialize)]
struct Role {
    role: Option<String>,
}

impl Reply {
    pub fn id(&self) -> &str {
        &self.message.id
    }

    pub fn turn(&self) -> &str {
        &self.turn
    }

    pub fn agent(&self) -> &str {
        &self.message.agent
    }

    pub fn is_complete(&self) -> bool {
        self.message.time.completed.is_some()
    }

    /// Its tokens are written once, just before it is completed.
    pub fn is_measured(&self) -> bool {
        self.message.tokens.input + self.message.tokens.output > 0.0
    }

    pub fn error(&self) -> Option<String> {
        self.message.error.as_ref().map(wire::Problem::text)
    }

    pub fn ends_its_turn(&self) -> bool {
        let goes_on = self.message.finish.as_deref() == Some("tool-calls");
        self.is_complete() && (self.message.error.is_some() || !goes_on)
    }
}

/// A row of `message`.
struct Row {
    id: String,
    created: i64,
    updated: i64,
    data: String,
}

impl Row {
    const COLUMNS: &str = "id, time_created, time_updated, CAST(data AS TEXT)";

    fn read(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get(0)?,
            created: row.get(1)?,
            updated: row.get(2)?,
            data: row.get(3)?,
        })
    }

    /// `None` for a user's message, and for a damaged row.
    fn reply(&self, session: &str) -> Result<Option<Reply>> {
        let unknown = |cause: String| unknown_schema(format!("message {}: {cause}", self.id));
        match serde_json::from_str(&self.data).map(|found: Role| found.role) {
            Ok(Some(role)) if role == "assistant" => {}
            Ok(None) => return Err(unknown("it has no `role`".into())),
            _ => return Ok(None),
        }
        let mut data: serde_json::Map<_, _> = serde_json::from_str(&self.data)?;
        // Older messages call the agent a mode.
        let mode = data.remove("mode").unwrap_or("".into());
        data.entry("agent").or_insert(mode);
        data.insert("id".into(), self.id.as_str().into());
        data.insert("sessionID".into(), session.into());
        let turn = data.get("parentID").and_then(Value::as_str);
        let turn = turn.unwrap_or(&self.id).to_owned();
        let message: Message =
            serde_json::from_value(data.into()).map_err(|error| unknown(error.to_string()))?;
        let touched = message.time.completed.map(|time| time as i64);
        Ok(Some(Reply {
            touched: touched.unwrap_or(self.updated),
            created: self.created,
            message,
            turn,
        }))
    }
}

impl Database {
    /// From now on, every query sees the database as it is at the first of them.
    pub fn freeze(&self) -> Result<()> {
        Ok(self.connection.execute_batch("BEGIN")?)
    }

    pub fn mark(&self) -> Result<Option<Mark>> {
        let sql = "SELECT rowid, id FROM message ORDER BY rowid DESC LIMIT 1";
        let found = self.connection.query_row(sql, [], |found| {
            let (row, id) = found.try_into()?;
            Ok(Mark { row, id })
        });
        Ok(found.optional()?)
    }

    /// The sessions with messages after `mark`, or `None` if its row is gone.
    pub fn sessions_after(&self, mark: &Mark) -> Result<Option<Vec<String>>> {
        let sql = "SELECT 1 FROM message WHERE rowid = ? AND id = ?";
        let mut query = self.connection.prepare(sql)?;
        if !query.exists(params![mark.row, mark.id])? {
            return Ok(None);
        }
        let sql = "SELECT DISTINCT session_id FROM message NOT INDEXED WHERE rowid > ?";
        let mut query = self.connection.prepare(sql)?;
        let ids = query.query_map([mark.row], |row| row.get(0))?;
        Ok(Some(ids.collect::<Result<_, _>>()?))
    }

    /// The session's turns that began at `from` or later, oldest first.
    pub fn turns(&self, session: &str, from: i64) -> Result<Vec<StoredTurn>> {
        let mut query = self.connection.prepare_cached(&format!(
            "SELECT {} FROM message WHERE session_id = ? AND time_created >= ?
             ORDER BY time_created, id",
            Row::COLUMNS
        ))?;
        let (mut turns, mut asked) = (Vec::<StoredTurn>::new(), HashMap::new());
        for row in query.query_map(params![session, from], Row::read)? {
            let row = row?;
            let Some(reply) = row.reply(session)? else {
                asked.insert(row.id, row.created);
                continue;
            };
            let began = asked.get(&reply.turn).copied();
            match turns.last_mut() {
                Some(turn) if turn.id == reply.turn => turn.replies.push(reply),
                // A prompt can be queued while the turn before it goes on.
                None if from > 0 && began.is_none() && reply.created > from => {}
                _ => turns.push(StoredTurn {
                    id: reply.turn.clone(),
                    began: began.unwrap_or(reply.created),
                    replies: vec![reply],
                }),
            }
        }
        Ok(turns)
    }

    pub fn is_first_reply(&self, session: &str, reply: &Reply) -> Result<bool> {
        let turns = self.turns(session, 0)?;
        Ok(turns.first().map(|turn| turn.replies[0].id()) == Some(reply.id()))
    }

    /// Parts of a kind that is not known here are left out.
    fn parts(&self, message: &str) -> Result<Vec<Part>> {
        let sql = "SELECT id, CAST(data AS TEXT) FROM part WHERE message_id = ? ORDER BY id";
        let mut query = self.connection.prepare_cached(sql)?;
        let parts = query.query_map([message], |row| {
            let (id, data): (String, String) = row.try_into()?;
            let content = serde_json::from_str(&data).unwrap_or(Content::Other);
            let message = message.into();
            Ok(Part {
                id,
                message,
                content,
            })
        })?;
        Ok(parts.collect::<Result<_, _>>()?)
    }

    pub fn prompt(&self, turn: &StoredTurn) -> Result<String> {
        let parts = self.parts(&turn.id)?.into_iter();
        let texts = parts.filter_map(|part| match part.content {
            Content::Text { text } => Some(text),
            _ => None,
        });
        Ok(texts.collect::<Vec<_>>().join("\n\n"))
    }

    /// `None` if the model never answered. What never ended is taken to end with its last change.
    pub fn call(&self, reply: &Reply) -> Result<Option<ModelCall>> {
        let (mut info, mut parts) = (reply.message.clone(), self.parts(reply.id())?);
        info.time.completed = Some(reply.touched as f64);
        for part in &mut parts {
            if let Content::Tool { state, .. } = &mut part.content
                && let Some(time) = &mut state.time
            {
                time.end = time.end.or(info.time.completed);
            }
        }
        let mut unwatched = drop;
        let session = wire::Session {
            id: info.session.clone(),
            parent: None,
            time: wire::SessionTime { updated: 0.0 },
        };
        let mut transcript = Transcript::new(&session, &info.agent, &mut unwatched);
        transcript.complete_with(wire::Answer { info, parts });
        Ok(transcript.into_calls().pop())
    }

    /// How `parent` last asked `child`, as of the time `at`.
    pub fn delegation(&self, parent: &str, child: &str, at: i64) -> Result<Option<Delegation>> {
        let mut query = self.connection.prepare_cached(&format!(
            "SELECT {} FROM message WHERE session_id = ? AND time_created <= ?
             ORDER BY time_created DESC LIMIT {ASKERS}",
            Row::COLUMNS
        ))?;
        for row in query.query_map(params![parent, at], Row::read)? {
            let Some(reply) = row?.reply(parent)? else {
                continue;
            };
            let tools = self.call(&reply)?.map(|call| call.tools);
            let mut tools = tools.into_iter().flatten();
            if let Some(tool) = tools.rfind(|tool| tool.subagent.as_deref() == Some(child)) {
                let tool = tool.id;
                return Ok(Some(Delegation { reply, tool }));
            }
        }
        Ok(None)
    }
}
