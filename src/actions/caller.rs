//! Who is calling: a window, or the user.

use std::path::Path;

use super::window_name;
use crate::error::{Error, Result};
use crate::ledger::Letter;
use crate::sys::{mark, paths};
use crate::task::USER;
use crate::workspace::Workspace;

const MAIL_AT_ONCE: u32 = 20;

#[derive(Debug, Clone, Default)]
pub struct Caller {
    pub window: Option<String>,
    /// The id of an MCP connection. A command has none, and acts as whichever window has the name.
    pub session: Option<String>,
}

impl Caller {
    /// For a command, which names its window each time.
    pub fn named(workspace: &Workspace, name: Option<&str>) -> Result<Self> {
        if name.is_some() {
            refuse_workers(&workspace.project.root)?;
        }
        let window = name.map(|name| window_name::resolve(workspace, name));
        let caller = Self {
            window: window.transpose()?,
            session: None,
        };
        caller.check_in(workspace).map(|()| caller)
    }

    /// Records a heartbeat. Fails for a window that has been replaced.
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

    /// Like [`Self::check_in`], but writes only after a ping, because a write wakes every waiter.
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
            Error::new("a task's own agent or check cannot use the ledger")
                .hint("do the task, and put anything else in your report"),
        );
    }
    Ok(())
}
