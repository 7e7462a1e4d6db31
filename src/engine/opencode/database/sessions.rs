//! The conversations in a database.

use std::path::PathBuf;

use rusqlite::{OptionalExtension, Params};

use super::{Database, OWN_TITLE};
use crate::error::Result;

/// A conversation. Times are milliseconds since 1970.
#[derive(Debug, Clone)]
pub struct Session {
    pub id: String,
    /// Set for a subagent's conversation.
    pub parent: Option<String>,
    pub directory: PathBuf,
    /// Empty until version 2 has generated a title.
    pub title: String,
    pub created: i64,
    /// May lag behind its messages.
    pub updated: i64,
    /// Increases with every change. Sessions from before OpenCode kept events have none.
    pub change: Option<i64>,
}

impl Session {
    /// Whether a message of this session, made at `created`, is a fork's copy of another.
    ///
    /// A copy has a new id and its original's time. It counts only if no call with that time
    /// has been counted, as when the original was deleted. So read the oldest session first.
    pub fn inherited(&self, created: i64) -> bool {
        created < self.created
    }

    /// Whether a task or `run` began it. A person may have gone on with it since.
    pub fn is_ours(&self) -> bool {
        self.title.starts_with(OWN_TITLE)
    }
}

impl Database {
    /// Without its `change`.
    pub fn session(&self, id: &str) -> Result<Option<Session>> {
        Ok(self.select_sessions("NULL", "WHERE id = ?", [id])?.pop())
    }

    /// Every project's sessions, archived ones too, oldest first.
    pub fn sessions(&self) -> Result<Vec<Session>> {
        let change = match self.connection.table_exists(None, "event_sequence")? {
            true => "(SELECT seq FROM event_sequence WHERE aggregate_id = s.id)",
            false => "NULL",
        };
        self.select_sessions(change, "ORDER BY time_created, rowid", [])
    }

    fn select_sessions(
        &self,
        change: &str,
        rest: &str,
        values: impl Params,
    ) -> Result<Vec<Session>> {
        let (table, parent) = (self.source.format.sessions(), self.source.format.parent());
        let sql = format!(
            "SELECT id, {parent}, directory, coalesce(title, ''), time_created, time_updated, {change}
             FROM {table} s {rest}"
        );
        let mut sessions = Vec::new();
        self.each_row(table, None, &sql, values, |row| {
            sessions.push(Session {
                id: row.get(0)?,
                parent: row.get(1)?,
                directory: row.get::<_, String>(2)?.into(),
                title: row.get(3)?,
                created: row.get(4)?,
                updated: row.get(5)?,
                change: row.get(6)?,
            });
            Ok(())
        })?;
        Ok(sessions)
    }

    /// When the session's newest message was last changed.
    pub fn last_write(&self, session: &str) -> Result<Option<i64>> {
        let mut query = self.connection.prepare_cached(&format!(
            "SELECT CAST(time_updated AS INTEGER) FROM {} WHERE session_id = ?
             ORDER BY time_created DESC LIMIT 1",
            self.source.format.messages()
        ))?;
        let found = query.query_row([session], |row| row.get(0)).optional()?;
        Ok(found.flatten())
    }

    /// The times of all the session's messages, if one of them was made at `one`.
    pub fn times_if_it_has(&self, session: &str, one: i64) -> Result<Vec<i64>> {
        let table = self.source.format.messages();
        let mut query = self.connection.prepare_cached(&format!(
            "SELECT CAST(time_created AS INTEGER) FROM {table} WHERE session_id = ?1
             AND EXISTS (SELECT 1 FROM {table} WHERE session_id = ?1 AND time_created = ?2)"
        ))?;
        let times = query.query_map((session, one), |row| row.get(0))?;
        Ok(times.collect::<Result<_, _>>()?)
    }
}
