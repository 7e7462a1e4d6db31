//! Joining, leaving, and who is there.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use super::{Caller, USER};
use crate::actions::tasks::{self, summary};
use crate::error::{Error, Result};
use crate::ledger::{Ledger, Letter, PROGRAM, Presence, Window};
use crate::sys::text;
use crate::task::{State, Task, TaskId};
use crate::team::Team;
use crate::workspace::Workspace;

pub const PING_SECONDS: u32 = 30;
pub(super) const EVERYONE: &str = "all";
/// As a reviewer, it hands the review back to the members.
pub(super) const TEAM: &str = "team";
const NAME_BYTES: usize = 40;
const OLD_LETTERS: u32 = 10;
const SHOWN_LETTERS: u32 = 50;

/// A window, with what is in its hands.
#[derive(Serialize)]
pub struct Seat {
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
    pub windows: Vec<Seat>,
    /// The newest letters, oldest first.
    pub mail: Vec<Letter>,
}

#[derive(Serialize)]
pub struct Joined {
    #[serde(flatten)]
    pub seat: Seat,
    /// It has taken the place of an earlier window.
    replaces: bool,
    /// Each of its tasks in full.
    briefs: Vec<String>,
    /// What the earlier window had read.
    mail: Vec<Letter>,
}

impl fmt::Display for Seat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Window {
            name,
            client,
            status,
            ..
        } = &self.window;
        write!(formatter, "{name} ({client}) {status}")?;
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
        let how = if self.replaces {
            ", in place of the earlier window"
        } else {
            ""
        };
        write!(formatter, "Joined as {}{how}.", self.seat.window.name)?;
        if let Some(checkout) = &self.seat.checkout {
            write!(formatter, "\nYour checkout: {}", checkout.display())?;
        }
        let letters = self.mail.iter().map(ToString::to_string);
        let mut parts = self.briefs.iter().cloned().chain(letters);
        parts.try_for_each(|part| write!(formatter, "\n{part}"))
    }
}

/// A name is part of a path and a ref, so it is kept as lower-case ASCII.
pub(super) fn plain_name(typed: &str) -> Result<String> {
    let name = text::slug(typed, NAME_BYTES + 2);
    if name.is_empty() || name.len() > NAME_BYTES || typed.contains(['/', '\\']) {
        let shown = text::abridge(&text::one_line(typed), 60);
        return Err(Error::usage(format!("`{shown}` cannot be a window's name"))
            .hint(format!("use up to {NAME_BYTES} letters, digits and -")));
    }
    Ok(name)
}

/// The name of the window that `typed` means.
pub(super) fn require(workspace: &Workspace, typed: &str) -> Result<String> {
    let name = plain_name(typed)?;
    let windows = workspace.ledger.windows()?;
    let names: Vec<_> = windows.iter().map(|it| it.name.as_str()).collect();
    if names.contains(&name.as_str()) {
        return Ok(name);
    }
    let hint = match names.join(", ") {
        none if none.is_empty() => "none has joined yet".into(),
        names => format!("these have joined: {names}"),
    };
    Err(Error::new(format!("there is no window `{name}`")).hint(hint))
}

/// Under a name that is known, it takes over that window's checkout, tasks and mail.
pub async fn join(
    workspace: &Workspace,
    typed: &str,
    (client, session): (&str, &str),
    replace: bool,
) -> Result<Joined> {
    let (ledger, name) = (&workspace.ledger, plain_name(typed)?);
    let is_member = Team::load(&workspace.project)?.find(&name).is_some();
    if is_member || [USER, EVERYONE, TEAM, PROGRAM].contains(&name.as_str()) {
        return Err(Error::usage(format!("the name `{name}` is taken"))
            .hint("choose one that no member has, and not user, all, team or squad-oc"));
    }
    workspace.repository.require_users_own()?;
    workspace
        .checkouts()
        .window_checkout(&name)
        .await?
        .provide()
        .await?;
    let replaces = ledger
        .window(&name)?
        .is_some_and(|it| it.session != session);
    let client = text::abridge(&text::one_line(client), NAME_BYTES);
    if !ledger.register_window(&name, &client, session, replace)? {
        return Err(Error::new(format!("an active window is named {name}"))
            .hint("choose another name, or join with `replace` to take over its tasks and mail"));
    }
    let seat = seats(workspace)?
        .into_iter()
        .find(|it| it.window.name == name);
    let seat = seat.ok_or_else(|| Error::new(format!("{name} was removed meanwhile")))?;
    let brief = |duty: &Duty| summary::in_full(ledger, &workspace.settings, &ledger.get(duty.id)?);
    Ok(Joined {
        briefs: seat.tasks.iter().map(brief).collect::<Result<_>>()?,
        mail: ledger.read_mail(&name, OLD_LETTERS)?,
        seat,
        replaces,
    })
}

/// Removes the window and its checkout. Returns the ref that keeps edits which were no task's.
pub async fn leave(workspace: &Workspace, typed: &str) -> Result<Option<String>> {
    let name = require(workspace, typed)?;
    if let Some(duty) = duties(&workspace.ledger.assigned()?, &name).first() {
        return Err(
            Error::new(format!("{name} is the {} of task {}", duty.role, duty.id))
                .hint("close, merge or discard that task, or assign it to another"),
        );
    }
    let kept = workspace
        .checkouts()
        .window_checkout(&name)
        .await?
        .remove()
        .await?;
    workspace.ledger.remove_window(&name).map(|()| kept)
}

/// Windows that make no call within `seconds` go on stand-by. Nothing of theirs is stopped.
pub async fn ping(workspace: &Workspace, caller: &Caller, seconds: u32) -> Result<Vec<Seat>> {
    let (ledger, deadline) = (&workspace.ledger, tasks::time_limit(seconds)?);
    ledger.ping_all_but(caller.name())?;
    let is_awaited = |it: &Window| it.pinged && it.status == Presence::Active;
    let all_heard = async {
        loop {
            let seen = ledger.store.version()?;
            caller.answer_ping(workspace)?;
            if !ledger.windows()?.iter().any(is_awaited) {
                return Ok::<_, Error>(());
            }
            ledger.store.changed_since(seen).await?;
        }
    };
    let waited = tokio::time::timeout_at(deadline, all_heard).await;
    waited.unwrap_or(Ok(()))?;
    ledger.mark_the_silent()?;
    seats(workspace)
}

pub fn overview(workspace: &Workspace) -> Result<Overview> {
    Ok(Overview {
        windows: seats(workspace)?,
        mail: workspace.ledger.mail_after(0, SHOWN_LETTERS)?,
    })
}

pub fn seats(workspace: &Workspace) -> Result<Vec<Seat>> {
    let windows = workspace.ledger.windows()?;
    if windows.is_empty() {
        return Ok(Vec::new());
    }
    let open = workspace.ledger.assigned()?;
    let seat = |window: Window| {
        Ok(Seat {
            checkout: workspace.checkouts().window_folder(&window.name)?,
            unread: workspace.ledger.unread(&window.name)?,
            tasks: duties(&open, &window.name),
            window,
        })
    };
    windows.into_iter().map(seat).collect()
}

/// Whether the window that joined as `typed` has a task to work or review.
pub fn has_duties(ledger: &Ledger, typed: &str) -> Result<bool> {
    let open = ledger.assigned()?;
    Ok(plain_name(typed).is_ok_and(|name| !duties(&open, &name).is_empty()))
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
