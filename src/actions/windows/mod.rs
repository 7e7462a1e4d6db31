//! Other agents' windows as workers: joining, working a task, and mail.

mod assign;
mod backup;
mod mail;
mod presence;
mod work;

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;

pub use assign::{Terms, assign, first_assignment};
pub use backup::{restore, save};
pub use mail::{reply, send};
pub use presence::{Overview, PING_SECONDS, Seat, has_duties, join, leave, overview, ping, seats};
pub use work::{acknowledge, close, deliver, review, start};

use super::tasks::Summary;
use crate::error::{Error, Result};
use crate::ledger::Letter;
use crate::sys::{mark, paths};
use crate::task::Task;
use crate::workspace::Workspace;

/// Who acts when no window does.
const USER: &str = "user";
const MAIL_AT_ONCE: u32 = 20;

/// Who is asking: a window, or else the user.
#[derive(Debug, Clone, Default)]
pub struct Caller {
    pub window: Option<String>,
    /// An MCP connection's. A command has none, and speaks for whichever window has the name.
    pub session: Option<String>,
}

/// What came of an act on a task.
#[derive(Serialize)]
pub struct Outcome {
    #[serde(flatten)]
    task: Summary,
    /// Where the window is to work.
    checkout: Option<PathBuf>,
    message: String,
}

impl Outcome {
    fn new(task: &Task, next: impl fmt::Display) -> Self {
        let task = Summary::of(task);
        Self {
            message: format!("{task}\n{next}"),
            task,
            checkout: None,
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl Caller {
    /// For a command, which names its window each time.
    pub fn named(workspace: &Workspace, name: Option<&str>) -> Result<Self> {
        if name.is_some() {
            refuse_workers(&workspace.project.root)?;
        }
        let window = name.map(|name| presence::require(workspace, name));
        let caller = Self {
            window: window.transpose()?,
            session: None,
        };
        caller.check_in(workspace).map(|()| caller)
    }

    /// Any call is a sign of life. Fails for a window that has been replaced.
    pub fn check_in(&self, workspace: &Workspace) -> Result<()> {
        match &self.window {
            Some(name) if !workspace.ledger.note_heartbeat(name, self.session.as_deref())? => Err(
                Error::new(format!("you are no longer the window {name}")).hint(
                    "another has taken its place, or it was removed: stop editing its checkout, and join again only if the user says so",
                ),
            ),
            _ => Ok(()),
        }
    }

    /// Like [`Self::check_in`], but writes only when asked to, as a write wakes all who wait.
    pub fn answer_ping(&self, workspace: &Workspace) -> Result<()> {
        let Some(name) = &self.window else {
            return Ok(());
        };
        match workspace.ledger.window(name)? {
            Some(it) if !it.pinged && self.session.iter().all(|own| *own == it.session) => Ok(()),
            _ => self.check_in(workspace),
        }
    }

    pub fn name(&self) -> &str {
        self.window.as_deref().unwrap_or(USER)
    }

    pub fn require_window(&self) -> Result<&str> {
        self.window.as_deref().ok_or_else(|| {
            Error::usage("only a window that has joined can do that")
                .hint("`join` first; on the command line, then add --as NAME")
        })
    }

    pub fn read_mail(&self, workspace: &Workspace) -> Result<Vec<Letter>> {
        workspace.ledger.take_mail(self.name(), MAIL_AT_ONCE)
    }

    pub fn sent_mail(&self, workspace: &Workspace) -> Result<Vec<Letter>> {
        workspace.ledger.sent_mail(self.name(), MAIL_AT_ONCE)
    }
}

/// A task's own agent must not be able to review, assign or merge.
pub fn refuse_workers(here: &Path) -> Result<()> {
    // Some programs start an MCP server with an empty environment, but in their own folder.
    let checkout = paths::checkout_around(here).and_then(Path::file_name);
    if mark::is_worker() || checkout.is_some_and(|it| it.to_string_lossy().starts_with("work-")) {
        return Err(
            Error::new("a task's own agent or check cannot use the registry")
                .hint("do the task, and put anything else in your report"),
        );
    }
    Ok(())
}
