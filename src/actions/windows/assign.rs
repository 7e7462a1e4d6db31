//! Giving a task to a window, and on what terms.

use super::response::Response;
use crate::actions::terms::{Terms, apply_terms};
use crate::error::{Error, Result};
use crate::task::{Assignment, Event, Task, TaskAction, TaskId};
use crate::team::Team;
use crate::workspace::Workspace;

/// Hands a task to a window or back to a member, with its work so far, or changes its terms.
pub async fn assign(workspace: &Workspace, id: TaskId, terms: Terms) -> Result<Response> {
    workspace.checkouts().await_saved(id).await?;
    workspace.checkouts().notice_edits(id).await?;
    let task = workspace.ledger.get(id)?;
    task.permit(terms.by.name(), TaskAction::Assign)?;
    let team = Team::load(&workspace.project)?;
    if let Some(member) = terms.window.as_deref().and_then(|name| team.find(name)) {
        if terms.reviewer.is_some() || !terms.paths.is_empty() {
            let error = Error::usage(format!("{} is a member, not a window", member.name));
            return Err(error.hint("leave out the reviewer and the paths"));
        }
        let routed = Event::Routed {
            member: member.name.clone(),
            tier: task.tier,
            reason: "chosen by name".into(),
        };
        let next = format!("`squad-oc task run {id}` works it, with no limit on paths.");
        return Ok(Response::new(&workspace.ledger.record(id, routed)?, next));
    }
    let is_named = terms.reviewer.is_some();
    let present = task.assignment.clone().unwrap_or_default();
    let assignment = apply_terms(workspace, terms, present)?;
    let reviewer = assignment.reviewer.as_ref().filter(|_| is_named);
    if let Some(reviewer) = reviewer.filter(|name| task.authors.contains(name)) {
        let why = format_args!("is partly {reviewer}'s own work");
        return task.refuse(why, "name a reviewer that wrote none of it");
    }
    if !task.work_due {
        require_within(workspace, &task, &assignment).await?;
    }
    let task = workspace.ledger.record(id, Event::Assigned(assignment))?;
    let next = match (task.awaited_window(), task.next()) {
        (Some((window, _)), _) => format!("It is {window}'s turn."),
        (_, Some(_)) => format!("`squad-oc task run {id} --detach` has it go on."),
        _ => "The terms are recorded.".into(),
    };
    Ok(Response::new(&task, next))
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
    let paths = assignment.paths.join(", ");
    let why = format_args!("is confined to {paths}, but changes {outside}");
    let hint = "undo those edits, or ask whoever assigned it for more paths";
    task.refuse(why, hint)
}
