//! One task: where it stands, its proof and its history.

use serde_json::{Value, json};

use super::paging::Paging;
use super::{Choices, card};
use crate::actions::tasks::LiveTask;
use crate::error::Result;
use crate::task::TaskId;
use crate::trace::History;
use crate::workspace::Workspace;

/// The timeline has the newest of them; the log has all.
const IN_THE_TIMELINE: usize = 60;
const LETTERS: u32 = 50;
const ROWS: usize = 300;

pub fn overview(workspace: &Workspace, id: TaskId) -> Result<Value> {
    let row = LiveTask::read(&workspace.ledger, id)?;
    let (task, history) = (&row.task, workspace.ledger.history(id)?);
    let earlier = history.len().saturating_sub(IN_THE_TIMELINE);
    Ok(json!({
        "task": card::full(workspace, &row)?,
        "body": task.body,
        "guidance": task.guidance,
        "decisions": task.decisions,
        "plan": task.plan,
        "after": task.after,
        "routed_because": task.routed_because,
        "rounds": task.rounds,
        "round_limit": task.rounds_at_last_grant + task.round_limit,
        "branch": task.head.as_ref().map(|_| &task.branch),
        "tokens": task.spend.tokens,
        "models": task.spend.models,
        "created": task.created,
        "assignment": task.assignment,
        "mail": card::letters(&workspace.ledger.mail_about(id, LETTERS)?),
        "earlier": earlier,
        "history": history[earlier..],
    }))
}

/// Newest first, so a running task's news is at the top.
pub fn log(workspace: &Workspace, id: TaskId, choices: &Choices) -> Result<Value> {
    let row = LiveTask::read(&workspace.ledger, id)?;
    let mut entries = workspace.ledger.log(id, 0)?;
    entries.reverse();
    let paging = Paging::new(entries.len(), ROWS, choices.page);
    Ok(json!({
        "task": card::full(workspace, &row)?,
        "entries": paging.of(&entries),
        "paging": paging,
    }))
}

pub fn trace(workspace: &Workspace, id: TaskId, choices: &Choices) -> Result<Value> {
    let row = LiveTask::read(&workspace.ledger, id)?;
    let trace = History::open(&workspace.project)?.trace(&row.task.trace)?;
    let waterfall = trace.map(|trace| trace.waterfall());
    let (length_ms, spans) = waterfall.map_or((0, Vec::new()), |it| (it.length_ms, it.rows));
    let paging = Paging::new(spans.len(), ROWS, choices.page);
    let shown = paging.of(&spans).iter();
    let priced = shown.map(|span| json!([span, span.usage.price()]));
    Ok(json!({
        "task": card::full(workspace, &row)?,
        "length_ms": length_ms.max(1),
        "rows": priced.collect::<Vec<_>>(),
        "paging": paging,
    }))
}
