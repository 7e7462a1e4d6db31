//! Joining, leaving, and who is there.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use crate::actions::Caller;
use crate::actions::tasks::{self, summary};
use crate::actions::window_name::{self, EVERYONE, NAME_BYTES, TEAM};
use crate::error::{Error, Result};
use crate::ledger::{Ledger, Letter, PROGRAM, Presence, Window};
use crate::sys::text;
use crate::task::{State, Task, TaskId, USER};
use crate::team::Team;
use crate::workspace::Workspace;

pub const PING_SECONDS: u32 = 30;
const OLD_LETTERS: u32 = 10;
const SHOWN_LETTERS: u32 = 50;

/// A window with its checkout, tasks and unread mail.
#[derive(Serialize)]
pub struct WindowInfo {
    #[serde(flatten)]
    pub window: Window,
    pub checkout: Option<PathBuf>,
    pub unread: u32,
    pub tasks: Vec<Duty>,
}

#[derive(Serialize)]
pub struct Duty {
    pub id: TaskId,
    pub title: String,
    pub state: State,
    /// `author` or `reviewer`.
    pub role: &'static str,
}

#[derive(Serialize)]
pub struct Overview {
    pub windows: Vec<WindowInfo>,
    /// The newest letters, oldest first.
    pub mail: Vec<Letter>,
}

#[derive(Serialize)]
pub struct Joined {
    #[serde(flatten)]
    pub info: WindowInfo,
    /// It has taken the place of an earlier window.
    replaces: bool,
    /// Each of its tasks in full.
    briefs: Vec<String>,
    /// The last mail that the earlier window had read.
    mail: Vec<Letter>,
}

impl fmt::Display for WindowInfo {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Window { name, client, .. } = &self.window;
        write!(formatter, "{name} ({client}) {}", self.window.status)?;
        for Duty { id, role, .. } in &self.tasks {
            write!(formatter, ", {role} of t{id}")?;
        }
        match self.unread {
            0 => Ok(()),
            unread => write!(formatter, ", {unread} unread"),
        }
    }
}

impl fmt::Display for Joined {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Joined as {}", self.info.window.name)?;
        if self.replaces {
            write!(formatter, ", in place of the earlier window")?;
        }
        write!(formatter, ".")?;
        if let Some(checkout) = &self.info.checkout {
            write!(formatter, "\nYour checkout: {}", checkout.display())?;
        }
        let letters = self.mail.iter().map(ToString::to_string);
        let mut parts = self.briefs.iter().cloned().chain(letters);
        parts.try_for_each(|part| write!(formatter, "\n{part}"))
    }
}

/// If the name has joined before, the new window takes over
/// that window's checkout, tasks and mail.
pub async fn join(
    workspace: &Workspace,
    typed: &str,
    client: &str,
    session: &str,
    replace: bool,
) -> Result<Joined> {
    let (ledger, name) = (&workspace.ledger, window_name::normalise(typed)?);
    let is_member = Team::load(&workspace.project)?.find(&name).is_some();
    if is_member || [USER, EVERYONE, TEAM, PROGRAM].contains(&name.as_str()) {
        return Err(Error::usage(format!("the name `{name}` is taken"))
            .hint("choose one that no member has, and not user, all, team or squad-oc"));
    }
    workspace.repository.require_users_own()?;
    let checkouts = workspace.checkouts();
    checkouts.window_checkout(&name).await?.provide().await?;
    let replaces = ledger
        .window(&name)?
        .is_some_and(|it| it.session != session);
    let client = text::abridge(&text::one_line(client), NAME_BYTES);
    if !ledger.register_window(&name, &client, session, replace)? {
        return Err(Error::new(format!("an active window is named {name}"))
            .hint("choose another name, or join with `replace` to take over its tasks and mail"));
    }
    let info = list(workspace)?
        .into_iter()
        .find(|it| it.window.name == name);
    let info = info.ok_or_else(|| Error::new(format!("{name} was removed meanwhile")))?;
    let brief = |duty: &Duty| summary::in_full(ledger, &workspace.settings, &ledger.get(duty.id)?);
    Ok(Joined {
        briefs: info.tasks.iter().map(brief).collect::<Result<_>>()?,
        mail: ledger.read_mail(&name, OLD_LETTERS)?,
        info,
        replaces,
    })
}

/// Removes the window and its checkout. Returns the ref that keeps any edits made outside a task.
pub async fn leave(workspace: &Workspace, typed: &str) -> Result<Option<String>> {
    let name = window_name::resolve(workspace, typed)?;
    if let Some(duty) = duties(&workspace.ledger.assigned()?, &name).first() {
        let error = Error::new(format!("{name} is the {} of task {}", duty.role, duty.id));
        return Err(error.hint("close, merge or discard that task, or assign it to another"));
    }
    let checkouts = workspace.checkouts();
    let kept = checkouts.window_checkout(&name).await?.remove().await?;
    workspace.ledger.remove_window(&name).map(|()| kept)
}

/// Windows that make no call within `seconds` go on stand-by. Nothing of theirs is stopped.
pub async fn ping(workspace: &Workspace, caller: &Caller, seconds: u32) -> Result<Vec<WindowInfo>> {
    let (ledger, deadline) = (&workspace.ledger, tasks::time_limit(seconds)?);
    ledger.ping_all_but(caller.name())?;
    let is_awaited = |it: &Window| it.pinged && it.status == Presence::Active;
    let all_heard = async {
        loop {
            let seen = ledger.version()?;
            caller.answer_ping(workspace)?;
            if !ledger.windows()?.iter().any(is_awaited) {
                return Ok::<_, Error>(());
            }
            ledger.changed_since(seen).await?;
        }
    };
    let waited = tokio::time::timeout_at(deadline, all_heard).await;
    waited.unwrap_or(Ok(()))?;
    ledger.mark_the_silent()?;
    list(workspace)
}

pub fn overview(workspace: &Workspace) -> Result<Overview> {
    Ok(Overview {
        windows: list(workspace)?,
        mail: workspace.ledger.mail_after(0, SHOWN_LETTERS)?,
    })
}

pub fn list(workspace: &Workspace) -> Result<Vec<WindowInfo>> {
    let windows = workspace.ledger.windows()?;
    if windows.is_empty() {
        return Ok(Vec::new());
    }
    let open = workspace.ledger.assigned()?;
    let info = |window: Window| {
        Ok(WindowInfo {
            checkout: workspace.checkouts().window_folder(&window.name)?,
            unread: workspace.ledger.unread(&window.name)?,
            tasks: duties(&open, &window.name),
            window,
        })
    };
    windows.into_iter().map(info).collect()
}

/// Whether the window that joined as `typed` has a task to work or review.
pub fn has_duties(ledger: &Ledger, typed: &str) -> Result<bool> {
    let open = ledger.assigned()?;
    Ok(window_name::normalise(typed).is_ok_and(|name| !duties(&open, &name).is_empty()))
}

fn duties(open: &[Task], name: &str) -> Vec<Duty> {
    let duty = |task: &Task| {
        let assignment = task.assignment.as_ref()?;
        let role = match assignment.reviewer.as_deref() {
            _ if assignment.window == name => "author",
            Some(reviewer) if reviewer == name && !task.is_accepted() => "reviewer",
            _ => return None,
        };
        Some(Duty {
            id: task.id,
            title: task.title.clone(),
            state: task.state(),
            role,
        })
    };
    open.iter().filter_map(duty).collect()
}
