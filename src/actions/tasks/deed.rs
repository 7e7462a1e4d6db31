//! What one key or button can do to a task.

use serde::{Deserialize, Serialize};

use super::MergeOptions;
use crate::actions::tasks::{self};
use crate::error::{Error, Result};
use crate::runner;
use crate::sys::text;
use crate::task::{State, Task};
use crate::workspace::{RunOptions, Workspace};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Deed {
    Answer,
    Run,
    Stop,
    Merge,
    Discard,
}

impl Deed {
    pub const ALL: [Self; 5] = [
        Self::Answer,
        Self::Run,
        Self::Stop,
        Self::Merge,
        Self::Discard,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Answer => "answer",
            Self::Run => "run",
            Self::Stop => "stop",
            Self::Merge => "merge",
            Self::Discard => "discard",
        }
    }

    pub fn suits(self, task: &Task) -> bool {
        let state = task.state();
        match self {
            Self::Stop => State::UNFINISHED.contains(&state),
            _ if task.issue.is_some() || task.cleaned => false,
            Self::Answer => matches!(state, State::NeedsYou | State::Ready | State::Done),
            Self::Run => {
                state == State::Queued
                    || (task.hold.is_some() && !task.is_asking() && state != State::Merged)
            }
            Self::Merge => state == State::Ready,
            Self::Discard => !matches!(state, State::Merged | State::Discarded),
        }
    }

    pub fn refusal(self, task: &Task) -> Error {
        let (reference, name) = (task.reference(), self.name());
        match task.issue {
            Some(_) if self != Self::Stop => Error::new(format!("{reference} is an issue"))
                .hint("reply to it, close it or merge its pull request on GitHub"),
            _ => Error::new(format!(
                "cannot {name} {reference}: its state is {}",
                task.state()
            )),
        }
    }

    pub fn question(self, task: &Task) -> String {
        let name = format!("{} “{}”", task.reference(), text::abridge(&task.title, 50));
        match self {
            Self::Merge if task.is_proven() => {
                format!("Merge {name} into your files, uncommitted?")
            }
            Self::Merge => {
                format!("Merge {name} into your files, uncommitted? No check covers it.")
            }
            Self::Stop => format!("Stop {name}? Its edits are kept."),
            Self::Discard => format!("Discard {name}?"),
            Self::Answer | Self::Run => format!("Have {name} worked in the background?"),
        }
    }

    /// Returns what to tell the user. `words` are an answer's.
    pub async fn carry_out(
        self,
        workspace: &Workspace,
        options: &RunOptions,
        task: Task,
        words: Option<String>,
    ) -> Result<String> {
        let (id, reference) = (task.id, task.reference());
        match self {
            Self::Stop => tasks::stop(workspace, id)
                .await
                .map(|_| format!("Stopped {reference}.")),
            Self::Discard => tasks::discard(workspace, id)
                .await
                .map(|_| format!("Discarded {reference}.")),
            Self::Merge => merge(workspace, &task, options.no_sandbox).await,
            Self::Answer | Self::Run => {
                if !State::UNFINISHED.contains(&task.state()) {
                    tasks::retry(workspace, id, words).await?;
                }
                runner::detach(workspace, &tasks::with_dependents(workspace, id)?, options).await?;
                Ok(format!("{reference} goes on in the background."))
            }
        }
    }
}

async fn merge(workspace: &Workspace, task: &Task, no_sandbox: bool) -> Result<String> {
    let merged = tasks::merge(
        workspace,
        task.id,
        &MergeOptions {
            no_sandbox,
            ..MergeOptions::default()
        },
    )
    .await?;
    let reference = task.reference();
    if merged.conflicts.is_empty() {
        return Ok(format!(
            "Merged {reference}: {}.",
            text::count(merged.paths.len(), "file")
        ));
    }
    Err(Error::new(format!(
        "merged {reference}, with conflicts in {}",
        merged.conflicts.join(", ")
    ))
    .hint(format!(
        "settle the markers, or run `squad-oc task merge {} --undo`",
        task.id
    )))
}
