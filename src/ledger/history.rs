//! What happened to each task, in words.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use rusqlite::{Params, Transaction, params};
use serde::Serialize;

use super::Ledger;
use crate::error::Result;
use crate::sys::{secrets, text};
use crate::task::TaskId;

const MAX_ENTRY_BYTES: usize = 600;

/// One line of a task's history.
#[derive(Debug, Serialize)]
pub struct Entry {
    #[serde(skip)]
    pub id: i64,
    #[serde(skip)]
    pub task: TaskId,
    pub at: Timestamp,
    pub text: String,
    /// Something done within a step, such as a tool call.
    pub detail: bool,
}

impl std::fmt::Display for Entry {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let time = TimeZone::system().to_datetime(self.at).strftime("%F %T");
        let indent = if self.detail { "  " } else { "" };
        write!(formatter, "{time}  {indent}{}", self.text)
    }
}

impl Ledger {
    /// Adds a line to a task's history without changing the task.
    pub fn remark(&self, id: TaskId, line: &str) -> Result<()> {
        self.store
            .write(|transaction| append(transaction, id, line, false))
    }

    /// Says what a task is doing at this moment.
    pub fn note_activity(&self, id: TaskId, line: &str) -> Result<()> {
        self.store
            .write(|transaction| append(transaction, id, &secrets::scrub(line), true))
    }

    /// The newest line of a task's history.
    pub fn activity(&self, id: TaskId) -> Result<Option<Entry>> {
        Ok(self
            .entries("id = (SELECT max(id) FROM history WHERE task = ?)", [id])?
            .pop())
    }

    /// A task's history with its details, after the entry with id `seen`.
    pub fn log(&self, id: TaskId, seen: i64) -> Result<Vec<Entry>> {
        self.entries("task = ? AND id > ?", [id, seen])
    }

    pub fn detail_bytes(&self, id: TaskId) -> Result<u64> {
        let sql = "SELECT coalesce(sum(length(text)), 0) FROM history WHERE task = ? AND detail";
        self.store.value::<u32>(sql, [id]).map(u64::from)
    }

    pub fn forget_details(&self, id: TaskId) -> Result<()> {
        let sql = "DELETE FROM history WHERE task = ? AND detail";
        self.store.execute(sql, [id]).map(drop)
    }

    pub fn history(&self, id: TaskId) -> Result<Vec<Entry>> {
        self.entries("task = ? AND NOT detail", [id])
    }

    /// Every task's entries after the one with id `seen`.
    pub fn history_after(&self, seen: i64) -> Result<Vec<Entry>> {
        self.entries("id > ? AND NOT detail", [seen])
    }

    /// Like [`Self::history_after`], with the details.
    pub fn log_after(&self, seen: i64) -> Result<Vec<Entry>> {
        self.entries("id > ?", [seen])
    }

    pub fn last_entry(&self) -> Result<i64> {
        let sql = "SELECT coalesce(max(id), 0) FROM history";
        self.store.value(sql, [])
    }

    fn entries(&self, condition: &str, values: impl Params) -> Result<Vec<Entry>> {
        let sql =
            format!("SELECT id, task, at, text, detail FROM history WHERE {condition} ORDER BY id");
        self.store.rows(&sql, values, |row| {
            let at = Timestamp::from_millisecond(row.get(2)?)?;
            Ok(Entry {
                id: row.get(0)?,
                task: row.get(1)?,
                at,
                text: row.get(3)?,
                detail: row.get(4)?,
            })
        })
    }
}

pub(super) fn append(
    transaction: &Transaction,
    id: TaskId,
    line: &str,
    detail: bool,
) -> Result<()> {
    let line = text::abridge(&text::one_line(line), MAX_ENTRY_BYTES);
    let values = params![id, Timestamp::now().as_millisecond(), line, detail];
    let sql = "INSERT INTO history (task, at, text, detail) VALUES (?, ?, ?, ?)";
    transaction.execute(sql, values)?;
    Ok(())
}
