//! The table of outcomes, which reports read in place of whole tasks.

use jiff::Timestamp;
use rusqlite::{Transaction, params};

use super::Ledger;
use crate::error::Result;
use crate::task::{Outcome, State, Task};

/// Its time moves only when its state does, so that tidying up does not make an old task recent.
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
        let mut query = self.store.read().prepare_cached(sql)?;
        let rows = query.query_and_then([count], |row| {
            let outcome = serde_json::from_str(row.get_ref(1)?.as_str()?)?;
            Ok((Timestamp::from_millisecond(row.get(0)?)?, outcome))
        })?;
        rows.collect()
    }

    pub fn count_in(&self, states: &[State]) -> Result<u32> {
        let sql = "SELECT count(*) FROM tasks WHERE state IN (SELECT value FROM json_each(?))";
        let mut query = self.store.read().prepare_cached(sql)?;
        Ok(query.query_row([serde_json::to_string(states)?], |row| row.get(0))?)
    }
}
