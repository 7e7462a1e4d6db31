//! The table of outcomes, which reports read in place of whole tasks.

use jiff::Timestamp;
use rusqlite::{Transaction, params};

use super::Ledger;
use crate::error::Result;
use crate::task::{Outcome, Task};

/// The row's time changes only with the task's state, so that `task clean` makes no old task recent.
pub(super) fn save(transaction: &Transaction, task: &Task) -> Result<()> {
    let sql = "INSERT INTO outcomes VALUES (?1, ?2, ?3, ?4)
               ON CONFLICT DO UPDATE SET at = iif(state = ?2, at, ?3), state = ?2, facts = ?4";
    let outcome = task.outcome();
    transaction.prepare_cached(sql)?.execute(params![
        task.id,
        outcome.state.to_string(),
        task.updated.as_millisecond(),
        serde_json::to_string(&outcome)?
    ])?;
    Ok(())
}

impl Ledger {
    /// Newest task first, each with the time at which it came to its present state.
    pub fn outcomes(&self, count: Option<u32>) -> Result<Vec<(Timestamp, Outcome)>> {
        let sql = "SELECT at, facts FROM outcomes ORDER BY task DESC LIMIT coalesce(?, -1)";
        self.store.rows(sql, [count], |row| {
            let outcome = serde_json::from_str(row.get_ref(1)?.as_str()?)?;
            Ok((Timestamp::from_millisecond(row.get(0)?)?, outcome))
        })
    }
}
