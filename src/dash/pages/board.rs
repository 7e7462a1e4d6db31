//! The pages that list tasks.

use serde_json::{Value, json};

use super::paging::Paging;
use super::{Choices, card};
use crate::actions::Caller;
use crate::actions::tasks::{Board, Group, LiveTask};
use crate::error::Result;
use crate::ledger::Letter;
use crate::task::TaskId;
use crate::workspace::Workspace;

const CARDS: usize = 20;
const IN_A_COLUMN: usize = 8;
const ROWS: usize = 50;

const COLUMNS: [(Group, &str); 5] = [
    (Group::Queued, "Up next"),
    (Group::Running, "In progress"),
    (Group::NeedsYou, "Needs you"),
    (Group::Ready, "Ready"),
    (Group::Ended, "Finished"),
];

/// How many tasks and questions wait for the user.
pub fn count_needs(workspace: &Workspace, board: &Board) -> Result<usize> {
    Ok(for_you(board).count() + questions(workspace)?.len())
}

/// What windows have asked the user.
fn questions(workspace: &Workspace) -> Result<Vec<Letter>> {
    let user = Caller::default();
    workspace.ledger.open_questions(user.name(), CARDS as u32)
}

fn for_you(board: &Board) -> impl Iterator<Item = TaskId> {
    board.ids(Group::NeedsYou).chain(board.ids(Group::Ready))
}

pub fn needs(workspace: &Workspace, board: &Board, choices: &Choices) -> Result<Value> {
    let ids: Vec<_> = for_you(board).collect();
    let paging = Paging::new(ids.len(), CARDS, choices.page);
    let read = |id: &TaskId| card::full(workspace, &LiveTask::read(&workspace.ledger, *id)?);
    Ok(json!({
        "tasks": paging.of(&ids).iter().map(read).collect::<Result<Vec<_>>>()?,
        "paging": paging,
        "questions": questions(workspace)?,
        "blocked": board.ids(Group::NeedsYou).count(),
        "ready": board.ids(Group::Ready).count(),
        "running": front(workspace, board, Group::Running)?,
        "idle": idle(workspace)?,
        "is_new": board.tasks.is_empty(),
    }))
}

pub fn columns(workspace: &Workspace, board: &Board) -> Result<Value> {
    let column = |&(group, name): &(Group, &str)| {
        let (tasks, count) = (front(workspace, board, group)?, board.ids(group).count());
        Ok(json!({"group": group, "name": name, "count": count, "tasks": tasks}))
    };
    Ok(json!({
        "columns": COLUMNS.iter().map(column).collect::<Result<Vec<_>>>()?,
        "idle": idle(workspace)?,
        "is_new": board.tasks.is_empty(),
    }))
}

/// What a search finds among all tasks, or else one column in full.
pub fn list(workspace: &Workspace, board: &Board, choices: &Choices) -> Result<Value> {
    let column = COLUMNS
        .iter()
        .find(|(group, _)| choices.group == Some(*group) && choices.q.trim().is_empty());
    let ids = match column {
        Some((group, _)) => board.ids(*group).collect(),
        None => workspace.ledger.search(&choices.q)?,
    };
    let paging = Paging::new(ids.len(), ROWS, choices.page);
    Ok(json!({
        "tasks": card::briefs(workspace, paging.of(&ids))?,
        "paging": paging,
        "column": column.map(|(group, name)| json!({"group": group, "name": name})),
    }))
}

fn front(workspace: &Workspace, board: &Board, group: Group) -> Result<Vec<Value>> {
    let ids: Vec<_> = board.ids(group).take(IN_A_COLUMN).collect();
    card::briefs(workspace, &ids)
}

/// How many tasks are in the queue while nothing works it.
fn idle(workspace: &Workspace) -> Result<u32> {
    match workspace.ledger.queued_locally()? {
        queued if queued > 0 && !workspace.requests().is_busy()? => Ok(queued),
        _ => Ok(0),
    }
}
