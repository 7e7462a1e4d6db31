use super::list::Row;
use crate::error::{Error, Result};
use crate::runner::Workspace;
use crate::task::{Event, NeedKind, State, TaskId};
use crate::ui;

/// Queue a task again with more rounds, keeping its work
#[derive(Debug, clap::Args)]
pub struct Args {
    #[arg(value_parser = super::parse_id)]
    id: TaskId,
    /// What to do differently, or the answer to its question
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    /// Print the task as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(workspace: &Workspace, args: Args) -> Result<()> {
    let (id, note) = (args.id, args.note.filter(|note| !note.trim().is_empty()));
    let task = workspace.ledger.get(id)?;
    let refuse = |why: String, hint: &str| Err(Error::new(format!("task {id} {why}")).hint(hint));
    match task.state() {
        _ if task.issue.is_some() => {
            return refuse(
                format!("belongs to issue {}", task.reference()),
                "reply on the issue",
            );
        }
        _ if task.question.is_some() && note.is_none() => {
            return refuse("asks a question".into(), "answer it with --note");
        }
        State::Ready if note.is_none() => {
            return refuse("is ready".into(), "say what else to change with --note");
        }
        State::Ready | State::NeedsYou => {}
        state => {
            return refuse(
                format!("is {state}"),
                "only a task that is ready or needs you can be retried",
            );
        }
    }
    if task
        .need()
        .is_some_and(|need| need.kind == NeedKind::BaseFails)
    {
        workspace
            .move_base(id, workspace.repository.snapshot().await?)
            .await?;
    }
    let task = workspace.ledger.record(id, Event::Granted { note })?;
    if args.json {
        return ui::json(&Row::of(&task));
    }
    ui::line(format_args!(
        "Task {id} is queued. `squad-oc task run {id}` works it."
    ))
}
