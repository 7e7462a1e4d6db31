//! The terms on which a window works a task: which window, its reviewer and its paths.

use super::{Caller, window_name};
use crate::error::{Context, Error, Result};
use crate::task::{Assignment, NewTask, Overrides, Purpose};
use crate::workspace::Workspace;

const MAX_PATHS: usize = 200;

/// A term that is left out stays as it is.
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
        || task.overrides != Overrides::default()
    {
        return Err(
            Error::usage("a window's task is a change, made with that window's own model")
                .hint("leave out the member, role, read-only, tier, engine, model and MCP servers"),
        );
    }
    apply_terms(workspace, terms, Assignment::default()).map(Some)
}

pub fn apply_terms(
    workspace: &Workspace,
    terms: Terms,
    mut assignment: Assignment,
) -> Result<Assignment> {
    match &terms.window {
        Some(name) => assignment.window = window_name::resolve(workspace, name)?,
        None if assignment.window.is_empty() => {
            return Err(Error::usage("no window is named").hint("say which window is to work it"));
        }
        None => {}
    }
    assignment.reviewer = match terms.reviewer.as_deref() {
        Some(window_name::TEAM) => None,
        Some(name) => Some(window_name::resolve(workspace, name)?),
        None => assignment.reviewer.filter(|it| *it != assignment.window),
    };
    if assignment.reviewer.as_ref() == Some(&assignment.window) {
        let error = Error::usage(format!("{} cannot review its own work", assignment.window));
        return Err(error.hint("name another window, or none to have a member review"));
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
    let mut parts: Vec<_> = inside.split('/').collect();
    parts.retain(|part| !["", "."].contains(part));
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
