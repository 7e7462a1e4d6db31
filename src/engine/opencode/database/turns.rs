//! Messages, read back as the turns and calls that a live conversation gives.

use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};

use super::format::ChargeVisitor;
use super::records::Tool;
use super::{Database, Reply, StoredTurn, Total};
use crate::engine::ModelCall;
use crate::error::Result;

/// The newest message's row. No time of change is indexed, but new rows come after this one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    row: i64,
    /// A row's number is used again after it is deleted.
    id: String,
}

/// The tool call by which a session asked a subagent.
pub struct Delegation {
    pub reply: Reply,
    pub tool: String,
    /// Version 2 names a tool's subagent only when it ends. Until then, it may be another of the reply's.
    pub is_provisional: bool,
}

impl Database {
    pub fn mark(&self) -> Result<Option<Mark>> {
        let table = self.source.format.messages();
        let sql = format!("SELECT rowid, id FROM {table} ORDER BY rowid DESC LIMIT 1");
        let found = self.connection.query_row(&sql, [], |found| {
            let (row, id) = found.try_into()?;
            Ok(Mark { row, id })
        });
        Ok(found.optional()?)
    }

    /// The sessions with messages after `mark`, or `None` if its row is gone.
    pub fn sessions_after(&self, mark: &Mark) -> Result<Option<Vec<String>>> {
        let table = self.source.format.messages();
        let sql = format!("SELECT 1 FROM {table} WHERE rowid = ? AND id = ?");
        let mut query = self.connection.prepare(&sql)?;
        if !query.exists((mark.row, &mark.id))? {
            return Ok(None);
        }
        let sql = format!("SELECT DISTINCT session_id FROM {table} NOT INDEXED WHERE rowid > ?");
        let mut query = self.connection.prepare(&sql)?;
        let ids = query.query_map([mark.row], |row| row.get(0))?;
        Ok(Some(ids.collect::<Result<_, _>>()?))
    }

    /// What each of the session's calls used, oldest first. Far quicker than its turns.
    pub fn charges(&self, session: &str, visit: ChargeVisitor) -> Result<()> {
        self.source.format.charges(self, session, visit)
    }

    /// OpenCode's own sum for the session, without a fork's copies, where it can tell more than
    /// the messages do.
    pub fn total(&self, session: &str) -> Result<Option<Total>> {
        self.source.format.total(self, session)
    }

    /// The session's turns that began at `from` or later, oldest first.
    pub fn turns(&self, session: &str, from: i64) -> Result<Vec<StoredTurn>> {
        self.source.format.turns(self, session, from)
    }

    pub fn is_first_reply(&self, reply: &Reply) -> Result<bool> {
        let turns = self.turns(&reply.session, 0)?;
        Ok(turns.first().map(|turn| &turn.replies[0].id) == Some(&reply.id))
    }

    pub fn prompt(&self, turn: &StoredTurn) -> Result<String> {
        let session = &turn.replies[0].session;
        self.source.format.prompt(self, session, &turn.id)
    }

    /// `None` if the model never answered.
    pub fn call(&self, reply: &Reply) -> Result<Option<ModelCall>> {
        Ok(reply.to_call(self.source.format.content(self, reply)?))
    }

    /// How `parent` last asked `child`, as of the time `at`.
    pub fn delegation(&self, parent: &str, child: &str, at: i64) -> Result<Option<Delegation>> {
        let names_it = |tool: &&Tool| tool.subagent.as_deref() == Some(child);
        let may_be_it = |tool: &&Tool| {
            tool.delegates && tool.subagent.is_none() && tool.end.is_none_or(|end| at <= end)
        };
        for reply in self.source.format.askers(self, parent, at)? {
            let tools = self.source.format.content(self, &reply)?.tools;
            let named = tools.iter().rfind(names_it);
            if let Some(tool) = named.or_else(|| tools.iter().find(may_be_it)) {
                return Ok(Some(Delegation {
                    reply,
                    tool: tool.id.clone(),
                    is_provisional: named.is_none() && tool.end.is_none(),
                }));
            }
        }
        Ok(None)
    }
}
