//! What the page's buttons do. Work that they ask for goes to a runner in the background.

use serde::{Deserialize, Serialize};

use crate::actions::tasks::{self, Button, plan};
use crate::actions::{Caller, windows};
use crate::error::{Error, Result};
use crate::ledger::Letter;
use crate::runner;
use crate::sys::{ids, text};
use crate::task::{NewTask, Purpose, State, Task, TaskId};
use crate::workspace::{RunOptions, Workspace};

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Action {
    Button {
        task: TaskId,
        button: Button,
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
    /// The task whose page to open next.
    task: Option<TaskId>,
}

/// A digest of what the user decides on: the state, round, change and question.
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
            Self::Button {
                task,
                button,
                seen,
                choice,
                words,
            } => {
                let task = match button {
                    // A running task changes all the time, and must be stoppable all the same.
                    Button::Stop => workspace.ledger.get(task)?,
                    _ => as_seen(workspace, task, &seen)?,
                };
                button.permit(&task)?;
                let words = format!("{choice}\n{words}").trim().to_owned();
                if button == Button::Answer && words.is_empty() {
                    let error = Error::usage("there is nothing to send");
                    return Err(error.hint("write what you want first"));
                }
                button.press(workspace, options, task, words).await?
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
            Self::StartQueue => start(workspace, &tasks::queue(workspace)?, options).await?,
        };
        Ok(Done {
            message,
            task: None,
        })
    }
}

/// Fails if the task has changed since the page was drawn, so nobody merges what they have not seen.
fn as_seen(workspace: &Workspace, id: TaskId, seen: &str) -> Result<Task> {
    let task = workspace.ledger.get(id)?;
    if version(&task) != seen {
        let message = format!("{} has changed since you looked", task.reference());
        return Err(Error::new(message).hint("nothing was done; have another look"));
    }
    Ok(task)
}

async fn add(workspace: &Workspace, task: NewTask, options: &RunOptions) -> Result<Done> {
    if !matches!(task.purpose, Purpose::Change | Purpose::Report) {
        return Err(Error::usage("a new task is a change or a report"));
    }
    let id = tasks::add(workspace, task.into()).await?.id;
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
