//! Giving a task to a window, and on what terms.

use super::{Caller, Outcome, presence};
use crate::actions::tasks::{refuse, require_local};
use crate::error::{Context, Error, Result};
use crate::task::{Assignment, Event, NewTask, Overrides, Purpose, State, Task, TaskId};
use crate::team::Team;
use crate::workspace::Workspace;

const MAX_PATHS: usize = 200;

/// What is left out stays as it is.
#[derive(Debug, Default)]
pub struct Terms {
    pub window: Option<String>,
    pub reviewer: Option<String>,
    pub paths: Vec<String>,
    pub by: Caller,
}

impl Terms {
    pub fn is_empty(&self) -> bool {
        self.window.is_none() && self.reviewer.is_none() && self.paths.is_empty()
    }
}

/// For a task that is about to be added.
pub fn first_assignment(
    workspace: &Workspace,
    task: &NewTask,
    terms: Terms,
) -> Result<Option<Assignment>> {
    if terms.is_empty() {
        return Ok(None);
    }
    if task.member.is_some()
        || task.purpose != Purpose::Change
        || task.wishes != Overrides::default()
    {
        return Err(
            Error::usage("a window's task is a change, made with that window's own model")
                .hint("leave out the member, role, read-only, tier, engine, model and MCP servers"),
        );
    }
    settle(workspace, terms, Assignment::default()).map(Some)
}

/// Hands a task to a window or back to a member, with its work so far, or changes its terms.
pub async fn assign(workspace: &Workspace, id: TaskId, terms: Terms) -> Result<Outcome> {
    workspace.checkouts().await_saved(id).await?;
    workspace.checkouts().notice_edits(id).await?;
    let task = workspace.ledger.get(id)?;
    require_assignable(&task, &terms.by)?;
    let team = Team::load(&workspace.project)?;
    if let Some(member) = terms.window.as_deref().and_then(|name| team.find(name)) {
        if terms.reviewer.is_some() || !terms.paths.is_empty() {
            return Err(
                Error::usage(format!("{} is a member, not a window", member.name))
                    .hint("leave out the reviewer and the paths"),
            );
        }
        let routed = Event::Routed {
            member: member.name.clone(),
            tier: task.tier,
            reason: "chosen by name".into(),
        };
        let next = format!("`squad-oc task run {id}` works it, confined to no paths.");
        return Ok(Outcome::new(&workspace.ledger.record(id, routed)?, next));
    }
    let is_named = terms.reviewer.is_some();
    let assignment = settle(
        workspace,
        terms,
        task.assignment.clone().unwrap_or_default(),
    )?;
    let reviewer = assignment.reviewer.as_ref().filter(|_| is_named);
    if let Some(reviewer) = reviewer.filter(|name| task.authors.contains(name)) {
        let why = format_args!("is partly {reviewer}'s own work");
        return refuse(&task, why, "name a reviewer that wrote none of it");
    }
    if !task.work_due {
        require_within(workspace, &task, &assignment).await?;
    }
    let task = workspace.ledger.record(id, Event::Assigned(assignment))?;
    let next = match (task.turn(), task.next()) {
        (Some((window, _)), _) => format!("It is {window}'s turn."),
        (_, Some(_)) => format!("`squad-oc task run {id} --detach` has it go on."),
        _ => "The terms are recorded.".into(),
    };
    Ok(Outcome::new(&task, next))
}

fn require_assignable(task: &Task, caller: &Caller) -> Result<()> {
    require_local(task)?;
    let id = task.id;
    let is_bound = |it: &Assignment| it.window == caller.name() && it.by != caller.window;
    match task.state() {
        _ if task.purpose != Purpose::Change => {
            refuse(task, "is no change of its own", "only a member can work it")
        }
        State::Merged => refuse(task, "is merged", "add a new task"),
        state if task.running.is_some() => refuse(
            task,
            format_args!("is {state}"),
            format!("wait for that step, or `squad-oc task stop {id}` first"),
        ),
        _ if task.assignment.as_ref().is_some_and(is_bound) => refuse(
            task,
            "was assigned to you, so its terms are not yours to change",
            "ask whoever assigned it",
        ),
        _ => Ok(()),
    }
}

fn settle(workspace: &Workspace, terms: Terms, mut assignment: Assignment) -> Result<Assignment> {
    match &terms.window {
        Some(name) => assignment.window = presence::require(workspace, name)?,
        None if assignment.window.is_empty() => {
            return Err(Error::usage("no window is named").hint("say which window is to work it"));
        }
        None => {}
    }
    assignment.reviewer = match terms.reviewer.as_deref() {
        Some(presence::TEAM) => None,
        Some(name) => Some(presence::require(workspace, name)?),
        None => assignment
            .reviewer
            .take()
            .filter(|name| *name != assignment.window),
    };
    if assignment.reviewer.as_ref() == Some(&assignment.window) {
        return Err(
            Error::usage(format!("{} cannot review its own work", assignment.window))
                .hint("name another window, or none to have a member review"),
        );
    }
    if terms.paths.len() > MAX_PATHS {
        return Err(Error::usage(format!("there are over {MAX_PATHS} paths")).hint("name folders"));
    } else if !terms.paths.is_empty() {
        let paths = terms.paths.iter().map(|path| plain_path(workspace, path));
        assignment.paths = paths.collect::<Result<_>>()?;
        assignment
            .outside(&[], "")
            .context(|| "cannot read the paths")?;
    }
    assignment.by = terms.by.window;
    Ok(assignment)
}

fn plain_path(workspace: &Workspace, typed: &str) -> Result<String> {
    let inside = crate::sys::paths::show(typed.trim().as_ref(), &workspace.project.root);
    let inside = inside.replace('\\', "/");
    let parts: Vec<_> = inside
        .split('/')
        .filter(|it| !["", "."].contains(it))
        .collect();
    if typed.trim().is_empty() || inside.starts_with('/') || parts.contains(&"..") {
        return Err(Error::usage(format!("`{typed}` is no path in the project"))
            .hint("write it from the project's folder, such as src/api or docs/*.md"));
    }
    Ok(if parts.is_empty() {
        "*".into()
    } else {
        parts.join("/")
    })
}

pub(super) async fn require_within(
    workspace: &Workspace,
    task: &Task,
    assignment: &Assignment,
) -> Result<()> {
    let git = &workspace.repository;
    let changed = git.changed_paths(&task.base.tree, &task.tip().tree).await?;
    let outside = assignment.outside(&changed, &git.prefix)?;
    if outside.is_empty() {
        return Ok(());
    }
    let outside = crate::sys::text::abridge(&outside.join(", "), 500);
    let why = format_args!(
        "is confined to {}, but changes {outside}",
        assignment.paths.join(", ")
    );
    refuse(
        task,
        why,
        "undo those edits, or ask whoever assigned it for more paths",
    )
}
