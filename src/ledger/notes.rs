//! Small records that are not about one task's state, each one JSON value under a key.

use std::fmt;
use std::marker::PhantomData;

use rusqlite::Row;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Ledger;
use crate::error::Result;
use crate::task::TaskId;

/// The start of the only keys that mean something on another machine, and so go into a backup.
pub(super) const PLAN_PREFIX: &str = "plan/";

/// Every key that is stored. A released key keeps its text, and its value must stay readable.
#[derive(Debug, Clone)]
pub enum Key {
    /// The pool of checkouts with this name.
    Checkouts(&'static str),
    /// The checkout that `task open` made.
    OpenedCheckout(TaskId),
    /// The checkout of the agent window with this name.
    WindowCheckout(String),
    /// A digest of the settings and flags that the present runner works with.
    RunnerTerms,
    /// When a background runner was last told not to wait for more work.
    RunnerDismissed,
    /// When old tasks were last cleaned away.
    LastPruned,
    /// The tasks or issues that have been made so far from one round of a plan.
    PlanProgress {
        plan: TaskId,
        round: u32,
        kind: &'static str,
    },
    /// A generated file that has been shown and not yet accepted, by a digest of the request.
    GeneratedDraft(String),
    /// A workflow's run, or which workflow ran last, by a digest of its folder and source.
    Workflow(String),
    /// What Ralph knows of this issue and GitHub does not.
    Issue(u64),
    /// The issues that Ralph follows.
    FollowedIssues,
    /// Ralph's copy of what it last read from GitHub.
    GitHubMirror,
    /// The id by which this machine claims issues.
    MachineId,
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Checkouts(pool) => write!(formatter, "checkouts/{pool}"),
            Self::OpenedCheckout(task) => write!(formatter, "opened/{task}"),
            Self::WindowCheckout(window) => write!(formatter, "window/{window}"),
            Self::RunnerTerms => formatter.write_str("runner/terms"),
            Self::RunnerDismissed => formatter.write_str("runner/dismissed"),
            Self::LastPruned => formatter.write_str("tasks/pruned"),
            Self::PlanProgress { plan, round, kind } => {
                write!(formatter, "{PLAN_PREFIX}{plan}/{round}/{kind}")
            }
            Self::GeneratedDraft(digest) => write!(formatter, "generate/{digest}"),
            Self::Workflow(digest) => write!(formatter, "workflow/{digest}"),
            Self::Issue(number) => write!(formatter, "ralph/{number}"),
            Self::FollowedIssues => formatter.write_str("ralph/followed"),
            Self::GitHubMirror => formatter.write_str("ralph/mirror"),
            Self::MachineId => formatter.write_str("ralph/machine"),
        }
    }
}

/// A key together with the type of its value, so that its readers and writers agree.
#[derive(Debug, Clone)]
pub struct Note<T> {
    key: Key,
    value: PhantomData<T>,
}

impl<T> Note<T> {
    pub const fn new(key: Key) -> Self {
        Self {
            key,
            value: PhantomData,
        }
    }
}

impl Ledger {
    pub fn note<T: DeserializeOwned>(&self, note: &Note<T>) -> Result<Option<T>> {
        let parse = |row: &Row| Ok(serde_json::from_str(row.get_ref(0)?.as_str()?)?);
        let sql = "SELECT value FROM notes WHERE key = ?";
        Ok(self.store.rows(sql, [note.key.to_string()], parse)?.pop())
    }

    pub fn set_note<T: Serialize>(&self, note: &Note<T>, value: &T) -> Result<()> {
        let row = [note.key.to_string(), serde_json::to_string(value)?];
        let sql = "REPLACE INTO notes VALUES (?, ?)";
        self.store.execute(sql, row).map(drop)
    }
}
