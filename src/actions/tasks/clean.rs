//! Clearing away finished tasks. Work that is neither merged nor discarded is never touched.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::error::Result;
use crate::ledger::{Key, Note};
use crate::task::{State, Task, TaskId};
use crate::workspace::Workspace;

const KEEP_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);
const KEEP_BYTES: u64 = 200 << 20;
const PRUNED: Note<Timestamp> = Note::new(Key::LastPruned);
const PRUNE_EVERY: SignedDuration = SignedDuration::from_hours(1);

#[derive(Debug, Serialize)]
pub struct Cleaning {
    pub id: TaskId,
    pub title: String,
    pub bytes: u64,
    /// Why it stays.
    pub kept: Option<String>,
}

/// Every merged, done or discarded task.
pub async fn clean(workspace: &Workspace, dry_run: bool) -> Result<Vec<Cleaning>> {
    let finished = [State::Merged, State::Done, State::Discarded];
    sweep(workspace, workspace.ledger.uncleaned(&finished)?, dry_run).await
}

/// Merged and done tasks that are a week old, or beyond the newest 200 MB.
pub async fn prune(workspace: &Workspace) -> Result<()> {
    let (ledger, now) = (&workspace.ledger, Timestamp::now());
    if ledger.note(&PRUNED)? > Some(now - PRUNE_EVERY) {
        return Ok(());
    }
    ledger.set_note(&PRUNED, &now)?;
    let mut tasks = workspace.ledger.uncleaned(&[State::Merged, State::Done])?;
    tasks.sort_by_key(|task| std::cmp::Reverse(task.updated));
    let (mut bytes, mut expired) = (0, Vec::new());
    for task in tasks {
        bytes += workspace.cleanup().footprint(task.id).await?;
        if bytes > KEEP_BYTES || task.updated < now - KEEP_FOR {
            expired.push(task);
        }
    }
    sweep(workspace, expired, false).await.map(drop)
}

async fn sweep(workspace: &Workspace, tasks: Vec<Task>, dry_run: bool) -> Result<Vec<Cleaning>> {
    let mut open = State::UNFINISHED.to_vec();
    open.extend([State::Ready, State::NeedsYou, State::Stopped]);
    let mut needed = HashSet::new();
    for task in workspace.ledger.in_states(&open)? {
        let ancestors = workspace.ledger.ancestors(&task)?;
        needed.extend(ancestors.iter().map(|earlier| earlier.id));
    }
    let mut report = Vec::new();
    for task in tasks {
        let kept = if needed.contains(&task.id) {
            Some("an open task builds on it".into())
        } else {
            workspace.cleanup().reason_to_keep(&task).await?
        };
        let bytes = workspace.cleanup().footprint(task.id).await?;
        if kept.is_none() && !dry_run {
            workspace.cleanup().clean(&task).await?;
        }
        report.push(Cleaning {
            id: task.id,
            title: task.title,
            bytes,
            kept,
        });
    }
    Ok(report)
}
