//! The table of tasks. A row holds a whole task as JSON, and a few columns for queries.

use std::collections::BTreeSet;

use jiff::Timestamp;
use rusqlite::{Params, Transaction, params};

use super::{Ledger, outcomes};
use crate::error::{Error, Result};
use crate::sys::text;
use crate::task::{State, Task, TaskId};

impl Ledger {
    pub fn get(&self, id: TaskId) -> Result<Task> {
        self.select("id = ?", [id])?.pop().ok_or_else(|| {
            Error::new(format!("there is no task {id}")).hint("`squad-oc task list` shows the ids")
        })
    }

    pub fn for_issue(&self, issue: u64) -> Result<Option<Task>> {
        Ok(self.select("issue = ?", [i64::try_from(issue)?])?.pop())
    }

    /// What `keep` takes from each task. Only one whole task is in memory at a time.
    pub fn each<T>(&self, cleaned_too: bool, keep: impl FnMut(Task) -> T) -> Result<Vec<T>> {
        let condition =
            "id IN (SELECT id FROM tasks INDEXED BY tasks_by_state WHERE ? OR NOT cleaned)";
        self.select_as(condition, [cleaned_too], keep)
    }

    /// Tasks that are open, have changed since then, or belong to one of `issues`.
    pub fn current(&self, since: Timestamp, issues: &[u64]) -> Result<Vec<Task>> {
        let condition =
            "id IN (SELECT id FROM tasks WHERE state NOT IN ('merged', 'done', 'discarded')
            UNION SELECT id FROM tasks WHERE updated >= ?
            UNION SELECT id FROM tasks WHERE issue IN (SELECT value FROM json_each(?)))";
        let issues = serde_json::to_string(issues)?;
        self.select(condition, params![since.as_millisecond(), issues])
    }

    /// The last `count` that are not cleaned away.
    pub fn newest(&self, count: u32) -> Result<Vec<Task>> {
        let newest = "id IN (SELECT id FROM tasks WHERE NOT cleaned ORDER BY id DESC LIMIT ?)";
        self.select(newest, [count])
    }

    /// The id and state of each task that is not cleaned away, oldest first.
    pub fn states(&self) -> Result<Vec<(TaskId, State)>> {
        // Sorting the index's rows is quicker than a scan by id, which reads every task's JSON.
        let sql =
            "SELECT id, state FROM tasks INDEXED BY tasks_by_state WHERE NOT cleaned ORDER BY id";
        self.store.rows(sql, [], |row| {
            let state = serde_json::from_value(row.get_ref(1)?.as_str()?.into())?;
            Ok((row.get(0)?, state))
        })
    }

    /// The tasks with each of `words` in their id, title, description or member, newest first.
    pub fn search(&self, words: &str) -> Result<Vec<TaskId>> {
        let sql = "SELECT id, concat_ws(' ', 't' || id, '#' || issue, facts ->> 'title',
                   facts ->> 'body', facts ->> 'member') FROM tasks ORDER BY id DESC";
        let mut found = Vec::new();
        let mut query = self.store.connection().prepare(sql)?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            if text::has_words(row.get_ref(1)?.as_str()?, words) {
                found.push(row.get(0)?);
            }
        }
        Ok(found)
    }

    pub fn in_states(&self, states: &[State]) -> Result<Vec<Task>> {
        let condition = "state IN (SELECT value FROM json_each(?))";
        self.select(condition, [serde_json::to_string(states)?])
    }

    pub fn uncleaned(&self, states: &[State]) -> Result<Vec<Task>> {
        let condition = "state IN (SELECT value FROM json_each(?)) AND NOT cleaned";
        self.select(condition, [serde_json::to_string(states)?])
    }

    /// The tasks in which a window still has a part.
    pub fn assigned(&self) -> Result<Vec<Task>> {
        self.select("assigned", [])
    }

    pub fn get_all(&self, ids: &[TaskId]) -> Result<Vec<Task>> {
        let distinct = BTreeSet::from_iter(ids);
        distinct.into_iter().map(|id| self.get(*id)).collect()
    }

    /// Every task that `task` builds on, directly or not, earliest first.
    pub fn ancestors(&self, task: &Task) -> Result<Vec<Task>> {
        let (mut pending, mut found) = (BTreeSet::from_iter(task.after.clone()), Vec::new());
        // A task only builds on lower ids, so none is met again once it is taken.
        while let Some(id) = pending.pop_last() {
            let earlier = self.get(id)?;
            pending.extend(&earlier.after);
            found.push(earlier);
        }
        found.reverse();
        Ok(found)
    }

    /// How many local tasks could start now.
    pub fn queued_locally(&self) -> Result<u32> {
        let sql = "SELECT count(*) FROM tasks WHERE state = 'queued' AND +issue IS NULL";
        self.store.value(sql, [])
    }

    pub fn count_in(&self, states: &[State]) -> Result<u32> {
        let sql = "SELECT count(*) FROM tasks WHERE state IN (SELECT value FROM json_each(?))";
        self.store.value(sql, [serde_json::to_string(states)?])
    }

    pub(super) fn select(&self, condition: &str, values: impl Params) -> Result<Vec<Task>> {
        self.select_as(condition, values, |task| task)
    }

    fn select_as<T>(
        &self,
        condition: &str,
        values: impl Params,
        mut keep: impl FnMut(Task) -> T,
    ) -> Result<Vec<T>> {
        let sql = format!("SELECT facts FROM tasks WHERE {condition} ORDER BY id");
        self.store.rows(&sql, values, |row| {
            Ok(keep(serde_json::from_str(row.get_ref(0)?.as_str()?)?))
        })
    }
}

/// A new id, or the one that `issue` has already. The row is empty until [`save`] fills it.
pub(super) fn reserve_id(transaction: &Transaction, issue: Option<u64>) -> Result<TaskId> {
    let issue = issue.map(i64::try_from).transpose()?;
    let sql = "INSERT INTO tasks (issue, state, cleaned, facts) VALUES (?, '', 0, '')
               ON CONFLICT DO UPDATE SET cleaned = 0 RETURNING id";
    Ok(transaction.query_row(sql, [issue], |row| row.get(0))?)
}

pub(super) fn save(transaction: &Transaction, task: &Task) -> Result<()> {
    let values = params![
        task.state().to_string(),
        task.cleaned,
        task.is_assigned(),
        task.updated.as_millisecond(),
        serde_json::to_string(task)?,
        task.id
    ];
    transaction.execute(
        "UPDATE tasks SET state = ?, cleaned = ?, assigned = ?, updated = ?, facts = ? WHERE id = ?",
        values,
    )?;
    outcomes::save(transaction, task)
}
