//! What differs between the versions' tables, and which of them a file has.

use rusqlite::Connection;

use super::records::{Charge, Content, Reply, StoredTurn, Total};
use super::{Database, tables, unknown_schema, v1, v2};
use crate::error::Result;

/// Times are milliseconds since 1970.
pub trait Format: Sync {
    /// The tables that are read, each with the columns that are.
    fn schema(&self) -> &'static [(&'static str, &'static str)];

    fn sessions(&self) -> &'static str;

    fn messages(&self) -> &'static str;

    /// SQL for the session that asked the subagent of the session `s`.
    fn parent(&self) -> String;

    /// What each of the session's calls used, oldest first, with when it began.
    fn charges(&self, from: &Database, session: &str, visit: ChargeVisitor) -> Result<()>;

    /// OpenCode's own sum for the session, where that has calls that left no message.
    fn total(&self, from: &Database, session: &str) -> Result<Option<Total>>;

    /// The session's turns that began at `since` or later, oldest first.
    fn turns(&self, from: &Database, session: &str, since: i64) -> Result<Vec<StoredTurn>>;

    /// The replies that may have asked a subagent that starts at `at`, newest first.
    fn askers(&self, from: &Database, session: &str, at: i64) -> Result<Vec<Reply>>;

    fn prompt(&self, from: &Database, session: &str, turn: &str) -> Result<String>;

    fn content(&self, from: &Database, reply: &Reply) -> Result<Content>;
}

pub type ChargeVisitor<'a> = &'a mut dyn FnMut(i64, &Charge);

pub fn all_in(connection: &Connection) -> Result<Vec<Result<&'static dyn Format>>> {
    let tables = tables(connection)?;
    let has = |table: &str| tables.iter().any(|name| name == table);
    let has_rows = |table: &str| -> Result<bool> {
        let sql = format!("SELECT 1 FROM {table}");
        Ok(has(table) && connection.prepare(&sql)?.exists([])?)
    };
    let first = has(v1::SESSIONS).then(|| checked(connection, &v1::Tables));
    let second = has(v2::SESSIONS).then(|| match first {
        Some(Ok(_)) => checked(connection, &v2::Tables { beside_v1: true }),
        _ => checked(connection, &v2::Tables { beside_v1: false }),
    });
    if first.is_none() && second.is_none() && !tables.is_empty() {
        return Err(unknown_schema("it has no table `session` or `session_v2`"));
    }
    // Read as it is, the database of a preview of version 2 would look idle.
    if second.is_none() && !has_rows(v1::MESSAGES)? && has_rows(v2::MESSAGES)? {
        return Err(unknown_schema("it has messages and no table `session_v2`"));
    }
    Ok(first.into_iter().chain(second).collect())
}

fn checked(connection: &Connection, format: &'static dyn Format) -> Result<&'static dyn Format> {
    let mut query = connection.prepare("SELECT name FROM pragma_table_info(?)")?;
    for (table, wanted) in format.schema() {
        let found = query.query_map([table], |row| row.get(0))?;
        let found: Vec<String> = found.collect::<Result<_, _>>()?;
        let is_missing = |column: &&str| found.iter().all(|name| name != column);
        if found.is_empty() {
            return Err(unknown_schema(format!("it has no table `{table}`")));
        } else if let Some(column) = wanted.split(' ').find(is_missing) {
            let detail = format!("`{table}` has no column `{column}`");
            return Err(unknown_schema(detail));
        }
    }
    Ok(format)
}
