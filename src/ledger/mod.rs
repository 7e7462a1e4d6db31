//! The one record of a repository's tasks, shared by every process that works on them.

mod backup;
mod mail;
mod notes;
mod outcomes;
mod spending;
pub mod store;
mod windows;

use std::collections::BTreeSet;
use std::path::Path;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use rusqlite::{Params, Transaction, params};
use serde::Serialize;

use crate::error::{Error, Result};
use crate::git::Revision;
use crate::sys::{secrets, text};
use crate::task::{Event, NewTask, State, Task, TaskId, history};
use store::Store;

pub use backup::SavedLedger;
pub use mail::{Draft, Letter, LetterKind, PROGRAM};
pub use notes::{Key, Note};
pub use windows::{Presence, Window};

const QUEUE_FRONT: usize = 32;
const MAX_ENTRY_BYTES: usize = 600;

pub struct Ledger {
    pub store: Store,
}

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
        let time = TimeZone::system().to_datetime(self.at);
        write!(
            formatter,
            "{}  {}{}",
            time.strftime("%F %T"),
            if self.detail { "  " } else { "" },
            self.text
        )
    }
}

impl Ledger {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self {
            store: Store::open(path)?,
        })
    }

    /// `adjust` can fill in facts before anyone sees the task, such as those from another machine.
    /// An issue has one task, so a second replaces the first and keeps its id and history.
    pub fn add(
        &self,
        new: NewTask,
        base: Revision,
        round_limit: u32,
        adjust: impl FnOnce(&mut Task),
    ) -> Result<Task> {
        self.store.write(|transaction| {
            let issue = new.issue.map(i64::try_from).transpose()?;
            let sql = "INSERT INTO tasks (issue, state, cleaned, facts) VALUES (?, '', 0, '')
                       ON CONFLICT DO UPDATE SET cleaned = 0 RETURNING id";
            let id = transaction.query_row(sql, [issue], |row| row.get(0))?;
            let mut task = Task::new(id, new, base, round_limit, Timestamp::now());
            adjust(&mut task);
            save(transaction, &task)?;
            notify(transaction, &task, task.notices())?;
            Ok(task)
        })
    }

    /// Applies `event` to the task as it is stored now, and returns the result. A window's act
    /// that the task does not permit is an error.
    pub fn record(&self, id: TaskId, event: Event) -> Result<Task> {
        self.store.write(|transaction| {
            let mut task = self.get(id)?;
            let now = Timestamp::now();
            let actor = event.act().map(|(window, _)| window.to_owned());
            if let Some((window, act)) = event.act() {
                if let Err(refusal) = task.permit(window, act) {
                    return Ok(Err(refusal));
                }
                let counted = task.window_steps.len();
                task.clock(window, act, now);
                mail::settle_notices(transaction, window, id)?;
                for step in &task.window_steps[counted..] {
                    spending::add_window_step(transaction, id, step)?;
                }
            }
            let known = task.notices();
            match &event {
                Event::Started(_) => _ = task.started.get_or_insert(now),
                Event::Spent(spend) => add_to_day(transaction, spend.usd, 0)?,
                _ => {}
            }
            let (told, rested) = (history::describe(&task, &event), history::resting(&task));
            task.apply(event);
            task.updated = now;
            save(transaction, &task)?;
            let resting = history::resting(&task).filter(|line| Some(line) != rested.as_ref());
            told.iter()
                .chain(&resting)
                .try_for_each(|line| tell(transaction, id, line, false))?;
            let mut news = task.notices();
            news.retain(|notice| !known.contains(notice) && Some(&notice.0) != actor.as_ref());
            notify(transaction, &task, news)?;
            Ok(Ok(task))
        })?
    }

    /// Adds a line to a task's history without changing the task.
    pub fn remark(&self, id: TaskId, line: &str) -> Result<()> {
        self.store
            .write(|transaction| tell(transaction, id, line, false))
    }

    /// Says what a task is doing at this moment.
    pub fn note_activity(&self, id: TaskId, line: &str) -> Result<()> {
        self.store
            .write(|transaction| tell(transaction, id, &secrets::scrub(line), true))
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
        Ok(self
            .store
            .read()
            .query_row(sql, [id], |row| row.get::<_, u32>(0))?
            .into())
    }

    pub fn forget_details(&self, id: TaskId) -> Result<()> {
        self.store.write(|transaction| {
            transaction.execute("DELETE FROM history WHERE task = ? AND detail", [id])?;
            Ok(())
        })
    }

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
        self.select(
            condition,
            params![since.as_millisecond(), serde_json::to_string(issues)?],
        )
    }

    /// The last `count` that are not cleaned away.
    pub fn newest(&self, count: u32) -> Result<Vec<Task>> {
        let newest = "id IN (SELECT id FROM tasks WHERE NOT cleaned ORDER BY id DESC LIMIT ?)";
        self.select(newest, [count])
    }

    /// The id and state of each task that is not cleaned away, without reading the rest.
    pub fn states(&self) -> Result<Vec<(TaskId, State)>> {
        let mut query = self
            .store
            .read()
            .prepare_cached("SELECT id, state FROM tasks WHERE NOT cleaned")?;
        let rows = query.query_and_then([], |row| {
            Ok((
                row.get(0)?,
                serde_json::from_value(row.get_ref(1)?.as_str()?.into())?,
            ))
        })?;
        rows.collect()
    }

    /// The tasks with each of `words` in their id, title, description or member, newest first.
    pub fn search(&self, words: &str) -> Result<Vec<TaskId>> {
        let sql = "SELECT id, concat_ws(' ', 't' || id, '#' || issue, facts ->> 'title',
                   facts ->> 'body', facts ->> 'member') FROM tasks ORDER BY id DESC";
        let mut found = Vec::new();
        let mut query = self.store.read().prepare(sql)?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            if text::has_words(row.get_ref(1)?.as_str()?, words) {
                found.push(row.get(0)?);
            }
        }
        Ok(found)
    }

    pub fn in_states(&self, states: &[State]) -> Result<Vec<Task>> {
        self.select(
            "state IN (SELECT value FROM json_each(?))",
            [serde_json::to_string(states)?],
        )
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
        BTreeSet::from_iter(ids)
            .into_iter()
            .map(|id| self.get(*id))
            .collect()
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

    /// Unfinished tasks that are wanted by a requester whose name starts with `requester`. This is
    /// read at every change, so of a long queue it gives only the front.
    pub fn requested(&self, requester: &str) -> Result<Vec<Task>> {
        let wanted = "id IN (SELECT task FROM requests WHERE requester GLOB ?1 || '*')";
        let front = format!(
            "SELECT id FROM tasks WHERE state = 'queued' AND {wanted} ORDER BY id LIMIT {QUEUE_FRONT}"
        );
        let begun = "state IN ('working', 'checking', 'reviewing', 'waiting')";
        self.select(
            &format!("({begun} AND {wanted}) OR id IN ({front})"),
            [requester],
        )
    }

    /// How many local tasks could start now.
    pub fn queued_locally(&self) -> Result<u32> {
        let sql = "SELECT count(*) FROM tasks WHERE state = 'queued' AND +issue IS NULL";
        Ok(self.store.read().query_row(sql, [], |row| row.get(0))?)
    }

    pub fn is_requested(&self, id: TaskId) -> Result<bool> {
        Ok(self
            .store
            .read()
            .prepare_cached("SELECT 1 FROM requests WHERE task = ?")?
            .exists([id])?)
    }

    fn select(&self, condition: &str, values: impl Params) -> Result<Vec<Task>> {
        self.select_as(condition, values, |task| task)
    }

    fn select_as<T>(
        &self,
        condition: &str,
        values: impl Params,
        mut keep: impl FnMut(Task) -> T,
    ) -> Result<Vec<T>> {
        let sql = format!("SELECT facts FROM tasks WHERE {condition} ORDER BY id");
        let mut query = self.store.read().prepare_cached(&sql)?;
        let rows = query.query_and_then(values, |row| {
            Ok(keep(serde_json::from_str(row.get_ref(0)?.as_str()?)?))
        })?;
        rows.collect()
    }

    pub fn request(&self, requester: &str, id: TaskId) -> Result<()> {
        self.store.write(|transaction| {
            transaction.execute(
                "INSERT OR IGNORE INTO requests VALUES (?, ?)",
                params![requester, id],
            )?;
            Ok(())
        })
    }

    pub fn requesters(&self) -> Result<Vec<String>> {
        let mut query = self
            .store
            .read()
            .prepare_cached("SELECT DISTINCT requester FROM requests")?;
        Ok(query
            .query_map([], |row| row.get(0))?
            .collect::<Result<_, _>>()?)
    }

    pub fn withdraw(&self, requester: &str) -> Result<()> {
        self.store.write(|transaction| {
            transaction.execute("DELETE FROM requests WHERE requester = ?", [requester])?;
            Ok(())
        })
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
        Ok(self
            .store
            .read()
            .query_row("SELECT coalesce(max(id), 0) FROM history", [], |row| {
                row.get(0)
            })?)
    }

    fn entries(&self, condition: &str, values: impl Params) -> Result<Vec<Entry>> {
        let sql =
            format!("SELECT id, task, at, text, detail FROM history WHERE {condition} ORDER BY id");
        let mut query = self.store.read().prepare_cached(&sql)?;
        let rows = query.query_and_then(values, |row| {
            let at = Timestamp::from_millisecond(row.get(2)?)?;
            Ok(Entry {
                id: row.get(0)?,
                task: row.get(1)?,
                at,
                text: row.get(3)?,
                detail: row.get(4)?,
            })
        })?;
        rows.collect()
    }

    /// Dollars and prompts so far today.
    pub fn today(&self) -> Result<(f64, u32)> {
        let sql = "SELECT total(usd), coalesce(sum(prompts), 0) FROM days WHERE day = ?";
        Ok(self
            .store
            .read()
            .query_row(sql, [today()], |row| Ok((row.get(0)?, row.get(1)?)))?)
    }

    /// Whether today's dollars and prompts are `within` the limits.
    pub fn is_today(&self, within: impl Fn((f64, u32)) -> bool) -> Result<bool> {
        let sql = "SELECT total(usd), coalesce(sum(prompts), 0) FROM days WHERE day = (SELECT max(day) FROM days)";
        let latest = self
            .store
            .read()
            .query_row(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
        // Finding the time zone takes a millisecond, which is much of what a hook may take.
        Ok(within(latest) || within(self.today()?))
    }

    pub fn count_prompt(&self) -> Result<()> {
        self.store
            .write(|transaction| add_to_day(transaction, 0.0, 1))
    }
}

fn save(transaction: &Transaction, task: &Task) -> Result<()> {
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

fn notify(transaction: &Transaction, task: &Task, notices: Vec<(String, String)>) -> Result<()> {
    for (window, text) in &notices {
        let draft = Draft {
            from: PROGRAM,
            kind: LetterKind::Notice,
            task: Some(task.id),
            text,
            answers: None,
        };
        mail::post(transaction, draft, window)?;
    }
    Ok(())
}

fn tell(transaction: &Transaction, id: TaskId, line: &str, detail: bool) -> Result<()> {
    let line = text::abridge(&text::one_line(line), MAX_ENTRY_BYTES);
    let values = params![id, Timestamp::now().as_millisecond(), line, detail];
    transaction.execute(
        "INSERT INTO history (task, at, text, detail) VALUES (?, ?, ?, ?)",
        values,
    )?;
    Ok(())
}

fn add_to_day(transaction: &Transaction, usd: f64, prompts: u32) -> Result<()> {
    let sql = "INSERT INTO days VALUES (?1, ?2, ?3)
               ON CONFLICT DO UPDATE SET usd = usd + ?2, prompts = prompts + ?3";
    transaction.execute(sql, params![today(), usd, prompts])?;
    Ok(())
}

fn today() -> String {
    ZonedDateTime::now().date().to_string()
}
