//! What the page's buttons do. Work that they ask for goes to a runner in the background.

use serde::{Deserialize, Serialize};

use crate::actions::tasks::{self, Deed, Order, plan};
use crate::actions::windows::{self, Caller};
use crate::error::{Error, Result};
use crate::ledger::Letter;
use crate::runner;
use crate::sys::{ids, text};
use crate::task::{NewTask, Purpose, State, Task, TaskId};
use crate::workspace::{RunOptions, Workspace};

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Action {
    Deed {
        task: TaskId,
        deed: Deed,
        /// The task's [`version`] on the page.
        seen: String,
        /// One of a question's options.
        #[serde(default)]
        choice: String,
        #[serde(default)]
        words: String,
    },
    UndoMerge {
        task: TaskId,
    },
    AcceptPlan {
        task: TaskId,
        seen: String,
    },
    Add {
        title: String,
        body: String,
        /// Empty to have it routed.
        member: String,
        purpose: Purpose,
    },
    StartQueue,
    /// To a window's question.
    Reply {
        letter: i64,
        words: String,
    },
}

#[derive(Serialize)]
pub struct Done {
    message: String,
    /// The task whose page follows.
    task: Option<TaskId>,
}

/// Differs once there is something else to judge: another state, round, change or question.
pub fn version(task: &Task) -> String {
    let question = task.question.as_ref().map(|question| &question.text);
    // A stopped task's files still change, as its partial work is saved.
    let to_merge = (task.state() == State::Ready).then(|| &task.tip().tree);
    let judged = (task.state(), task.rounds, to_merge, question);
    ids::digest(format!("{judged:?}"), 16)
}

impl Action {
    pub async fn carry_out(self, workspace: &Workspace, options: &RunOptions) -> Result<Done> {
        let message = match self {
            Self::Deed {
                task,
                deed,
                seen,
                choice,
                words,
            } => {
                let words = format!("{choice}\n{words}");
                do_deed(workspace, options, deed, (task, &seen), words.trim()).await?
            }
            Self::UndoMerge { task } => {
                tasks::undo_merge(workspace, task).await?;
                format!("Took t{task} out of your files again.")
            }
            Self::AcceptPlan { task, seen } => {
                let ids = plan::accept(workspace, &as_seen(workspace, task, &seen)?).await?;
                start(workspace, &ids, options).await?
            }
            Self::Add {
                title,
                body,
                member,
                purpose,
            } => {
                let new = NewTask {
                    title,
                    body,
                    member: Some(member).filter(|name| !name.is_empty()),
                    purpose,
                    ..NewTask::default()
                };
                return add(workspace, new, options).await;
            }
            Self::Reply { letter, words } => {
                let sent = windows::reply(workspace, &Caller::default(), letter, &words)?;
                sent.iter().map(Letter::dispatch).collect()
            }
            Self::StartQueue => {
                let waiting = workspace
                    .ledger
                    .in_states(&[State::Queued, State::Waiting])?;
                let local = waiting.iter().filter(|task| task.issue.is_none());
                let ids: Vec<_> = local.map(|task| task.id).collect();
                start(workspace, &ids, options).await?
            }
        };
        Ok(Done {
            message,
            task: None,
        })
    }
}

/// Nobody merges a change, or answers a question, other than the one on their screen.
fn as_seen(workspace: &Workspace, id: TaskId, seen: &str) -> Result<Task> {
    let task = workspace.ledger.get(id)?;
    if version(&task) != seen {
        let message = format!("{} has changed since you looked", task.reference());
        return Err(Error::new(message).hint("nothing was done; have another look"));
    }
    Ok(task)
}

async fn do_deed(
    workspace: &Workspace,
    options: &RunOptions,
    deed: Deed,
    (id, seen): (TaskId, &str),
    words: &str,
) -> Result<String> {
    let task = match deed {
        // A running task changes all the time.
        Deed::Stop => workspace.ledger.get(id)?,
        _ => as_seen(workspace, id, seen)?,
    };
    if !deed.suits(&task) {
        return Err(deed.refusal(&task));
    }
    if deed == Deed::Answer && words.is_empty() {
        return Err(Error::usage("there is nothing to send").hint("write what you want first"));
    }
    deed.carry_out(workspace, options, task, Some(words.into()))
        .await
}

async fn add(workspace: &Workspace, task: NewTask, options: &RunOptions) -> Result<Done> {
    if !matches!(task.purpose, Purpose::Change | Purpose::Report) {
        return Err(Error::usage("a new task is a change or a report"));
    }
    let order = Order {
        task,
        ..Order::default()
    };
    let id = tasks::add(workspace, order).await?.id;
    let started = runner::detach(workspace, &[id], options).await;
    started.map_err(|error| error.context(format!("t{id} is queued, but not started")))?;
    Ok(Done {
        message: format!("The team has t{id}."),
        task: Some(id),
    })
}

async fn start(workspace: &Workspace, ids: &[TaskId], options: &RunOptions) -> Result<String> {
    if ids.is_empty() {
        return Err(Error::new("no local task is queued")
            .hint("issues are worked by `squad-oc watch --execute`"));
    }
    runner::detach(workspace, ids, options).await?;
    Ok(format!("Started {}.", text::count(ids.len(), "task")))
}
