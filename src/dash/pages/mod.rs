//! What each page shows. A page reads in full only what is on it.

mod board;
mod card;
mod choices;
mod cost;
mod diff;
mod paging;
mod task;
mod team;

use serde_json::{Value, json};

pub use choices::Choices;

use super::html;
use crate::actions::tasks::{Board, Group};
use crate::error::{Error, Result};
use crate::runner::Zones;
use crate::task::TaskId;
use crate::workspace::Workspace;

pub async fn render(workspace: &Workspace, address: &str, choices: &Choices) -> Result<String> {
    let board = Board::read(&workspace.ledger)?;
    let parts: Vec<_> = address.split('/').collect();
    let (view, mut context) = match parts[..] {
        ["needs"] => ("needs", board::needs(workspace, &board, choices)?),
        ["board"] if choices.group.is_none() && choices.q.trim().is_empty() => {
            ("board", board::columns(workspace, &board)?)
        }
        ["board"] => ("board", board::list(workspace, &board, choices)?),
        ["cost"] => ("cost", cost::page(workspace, choices)?),
        ["new"] => ("new", team::workers(workspace)?),
        ["team"] => ("team", team::members(workspace, &board, choices)?),
        ["decisions"] => ("decisions", team::decisions(workspace, choices)?),
        ["task", id] => ("task", task::overview(workspace, task_id(id)?)?),
        ["task", id, "log"] => ("log", task::log(workspace, task_id(id)?, choices)?),
        ["task", id, "trace"] => ("trace", task::trace(workspace, task_id(id)?, choices)?),
        ["task", id, "diff"] => ("diff", diff::page(workspace, task_id(id)?, choices).await?),
        _ => return Err(no_such_page()),
    };
    context["frame"] = frame(workspace, &board)?;
    context["q"] = choices.q.trim().into();
    html::render(view, &context)
}

/// What the bar at the top shows.
fn frame(workspace: &Workspace, board: &Board) -> Result<Value> {
    let budget = Zones::read(&workspace.settings, Some(&workspace.ledger))?;
    Ok(json!({
        "project": workspace.project.root.file_name().map(|name| name.to_string_lossy()),
        "for_you": board::count_needs(workspace, board)?,
        "running": board.ids(Group::Running).count(),
        "budget": budget,
        "budget_words": budget.phrases(),
    }))
}

fn task_id(text: &str) -> Result<TaskId> {
    text.parse().map_err(|_| no_such_page())
}

fn no_such_page() -> Error {
    Error::usage("there is no such page")
}
