//! A task as the templates see it.

use serde_json::{Map, Value, json};

use crate::actions::tasks::{Deed, Row};
use crate::dash::actions;
use crate::error::Result;
use crate::ledger::Letter;
use crate::task::{State, Task, TaskId};
use crate::workspace::Workspace;

/// Enough for a line of a list.
pub fn brief(row: &Row) -> Value {
    let task = &row.task;
    json!({
        "id": task.id,
        "reference": task.reference(),
        "title": task.title,
        "state": task.state(),
        "label": label(task),
        "member": task.member,
        "model": row.model(),
        "seconds": row.seconds(),
        "cost": (task.spend.tokens > 0 || task.spend.cost().is_none()).then(|| task.spend.to_string()),
        "updated": task.updated,
        "activity": row.activity,
        "reason": task.reason(),
    })
}

pub fn briefs(workspace: &Workspace, ids: &[TaskId]) -> Result<Vec<Value>> {
    let read = |id: &TaskId| Ok(brief(&Row::read(&workspace.ledger, *id)?));
    ids.iter().map(read).collect()
}

/// Also all that the user needs to decide on it.
pub fn full(workspace: &Workspace, row: &Row) -> Result<Value> {
    let (task, mut card) = (&row.task, brief(row));
    let is_for_a_runner = State::UNFINISHED.contains(&task.state()) && task.turn().is_none();
    let is_idle = is_for_a_runner && !workspace.requests().is_moving(task.id)?;
    let parts = workspace.branches().gathered_by(task)?;
    let unmerged = parts.iter().filter(|part| part.state() != State::Merged);
    let can_undo = task.applied.as_ref().is_some_and(|it| it.commit.is_none());
    let more = json!({
        "seen": actions::version(task),
        "deeds": deeds(task, is_idle),
        "idle": is_idle,
        "issue": task.issue,
        "pr": task.pr,
        "need": task.need(),
        "question": task.question.as_ref().filter(|_| task.is_asking()),
        "summary": task.summary,
        "read_only": task.purpose.is_read_only(),
        "changed": task.tip().tree != task.root.tree && !task.cleaned,
        "checks": task.current_checks(),
        "review": task.current_review(),
        "brings": unmerged.map(|part| part.id).collect::<Vec<_>>(),
        "can_undo": can_undo && task.state() == State::Merged && !task.cleaned,
        "cleaned": task.cleaned,
    });
    for (key, value) in more.as_object().into_iter().flatten() {
        card[key] = value.clone();
    }
    Ok(card)
}

/// Each letter with its receipt.
pub fn letters(mail: &[Letter]) -> Value {
    let with_receipt = |letter: &Letter| json!([letter, letter.receipt()]);
    mail.iter().map(with_receipt).collect()
}

/// The question to confirm each deed with, by its name.
fn deeds(task: &Task, is_idle: bool) -> Map<String, Value> {
    let is_in_hand = State::UNFINISHED.contains(&task.state()) && !is_idle;
    let offered = |deed: &Deed| deed.suits(task) && !(*deed == Deed::Run && is_in_hand);
    let deeds = Deed::ALL.into_iter().filter(offered);
    deeds
        .map(|deed| (deed.name().into(), deed.question(task).into()))
        .collect()
}

fn label(task: &Task) -> &'static str {
    match task.state() {
        State::NeedsYou if task.is_asking() => "Question",
        State::NeedsYou => "Stuck",
        State::Queued => "Queued",
        State::Working => "Working",
        State::Checking => "Checking",
        State::Reviewing => "In review",
        State::Ready => "Ready",
        State::Merged => "Merged",
        State::Done => "Done",
        State::Waiting => "Waiting",
        State::Stopped => "Stopped",
        State::Discarded => "Discarded",
    }
}
