//! Which tasks each running command wants the runner to work.

use rusqlite::params;

use super::Ledger;
use crate::error::Result;
use crate::task::{Task, TaskId};

const QUEUE_FRONT: usize = 32;

impl Ledger {
    pub fn request(&self, requester: &str, id: TaskId) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO requests VALUES (?, ?)";
        self.store.execute(sql, params![requester, id]).map(drop)
    }

    pub fn withdraw(&self, requester: &str) -> Result<()> {
        let sql = "DELETE FROM requests WHERE requester = ?";
        self.store.execute(sql, [requester]).map(drop)
    }

    pub fn is_requested(&self, id: TaskId) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM requests WHERE task = ?)";
        self.store.value(sql, [id])
    }

    pub fn requesters(&self) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT requester FROM requests";
        self.store.rows(sql, [], |row| Ok(row.get(0)?))
    }

    /// Unfinished tasks that are wanted by a requester whose name starts with `requester`. This is
    /// read at every change, so of a long queue it gives only the front.
    pub fn requested(&self, requester: &str) -> Result<Vec<Task>> {
        let wanted = "id IN (SELECT task FROM requests WHERE requester GLOB ?1 || '*')";
        let front = format!(
            "SELECT id FROM tasks WHERE state = 'queued' AND {wanted} ORDER BY id LIMIT {QUEUE_FRONT}"
        );
        let begun = "state IN ('working', 'checking', 'reviewing', 'waiting')";
        let condition = format!("({begun} AND {wanted}) OR id IN ({front})");
        self.select(&condition, [requester])
    }
}
