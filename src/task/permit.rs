//! Whether an action may be done to a task now. Every front door asks [`Task::permit`].
//!
//! The ledger asks it too, inside the transaction that records an action's event.

use std::fmt::Display;

use super::{Assignment, Purpose, State, Step, Task};
use crate::error::{Error, Result};

/// The actor when no window acts.
pub const USER: &str = "user";
const NO_NEED: &str = "there is nothing to do";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TaskAction {
    Run,
    Answer,
    Retry { with_note: bool },
    Stop,
    Discard,
    Merge { force: bool },
    UndoMerge,
    Assign,
    // The rest apply only to a task that is assigned to a window.
    Acknowledge,
    Start,
    Deliver,
    Review,
    Close,
}

impl Task {
    /// `actor` is a window's name or [`USER`]. The error says why not, and what to do instead.
    pub fn permit(&self, actor: &str, action: TaskAction) -> Result<()> {
        use TaskAction::*;
        let (id, state) = (self.id, self.state());
        if matches!(
            action,
            Answer | Retry { .. } | Discard | Merge { .. } | UndoMerge | Assign
        ) {
            self.require_local()?;
        }
        match action {
            Run if let Some(issue) = self.issue => {
                let hint = format!("run `squad-oc watch --execute --once --issue {issue}`");
                self.refuse(format!("belongs to issue #{issue}"), hint)
            }
            Answer if !self.is_asking() => {
                let hint = format!("to tell it something: `squad-oc task retry {id} --note TEXT`");
                self.refuse("has asked you nothing", hint)
            }
            Stop if !State::UNFINISHED.contains(&state) => {
                self.refuse(format!("is {state}"), "there is nothing to stop")
            }
            Discard if state == State::Merged => {
                let hint = format!("`squad-oc task merge {id} --undo` takes it out of your files");
                self.refuse("is merged", hint)
            }
            Discard if state == State::Discarded => self.refuse("is discarded already", NO_NEED),
            Run | Answer | Stop | Discard => Ok(()),
            Retry { with_note } => self.permit_retry(with_note),
            Merge { force } => self.permit_merge(force),
            UndoMerge => self.permit_undo_merge(),
            Assign => self.permit_assign(actor),
            Acknowledge | Start | Deliver | Review | Close => self.permit_window(actor, action),
        }
    }

    /// The refusals that follow from the task's state. Those that need git or a run of the checks
    /// are in `actions/tasks/merge_refusals.rs`.
    fn permit_merge(&self, force: bool) -> Result<()> {
        let id = self.id;
        match self.state() {
            _ if self.purpose.is_read_only() => {
                let hint = format!("`squad-oc task show {id}` has its report");
                self.refuse("is read-only", hint)
            }
            State::Merged => self.refuse("is merged already", NO_NEED),
            _ if self.running.is_some() => self.refuse_as_busy(),
            state if state != State::Ready && !force => {
                let hint = format!("`squad-oc task merge {id} --force` takes its work as it is");
                self.refuse(format!("is not ready, but {state}"), hint)
            }
            _ => self.require_change(),
        }
    }

    fn permit_undo_merge(&self) -> Result<()> {
        match self.applied.as_ref().map(|applied| &applied.commit) {
            Some(Some(commit)) => {
                self.refuse("was committed", format!("run `git revert {commit}`"))
            }
            Some(None) if self.state() == State::Merged => Ok(()),
            _ => self.refuse("has not been merged into your files", NO_NEED),
        }
    }

    fn permit_retry(&self, with_note: bool) -> Result<()> {
        match self.state() {
            State::NeedsYou if self.is_asking() && !with_note => {
                let hint = format!("`squad-oc task answer {} TEXT` answers it", self.id);
                self.refuse("asks a question", hint)
            }
            state @ (State::Ready | State::Done) if !with_note => {
                self.refuse(format!("is {state}"), "say what else you want with --note")
            }
            State::Merged => self.refuse("is merged", "add a new task"),
            state if State::UNFINISHED.contains(&state) => self.refuse_as_busy(),
            _ => Ok(()),
        }
    }

    fn permit_assign(&self, actor: &str) -> Result<()> {
        let binds_actor = |it: &Assignment| it.window == actor && it.by.as_deref() != Some(actor);
        if self.purpose != Purpose::Change {
            self.refuse("makes no change of its own", "only a member can work it")
        } else if self.state() == State::Merged {
            self.refuse("is merged", "add a new task")
        } else if self.running.is_some() {
            self.refuse_as_busy()
        } else if self.assignment.as_ref().is_some_and(binds_actor) {
            let why = "was assigned to you, so its terms are not yours to change";
            self.refuse(why, "ask whoever assigned it")
        } else {
            Ok(())
        }
    }

    fn permit_window(&self, window: &str, action: TaskAction) -> Result<()> {
        use TaskAction::{Acknowledge, Close, Deliver, Review, Start};
        let Some(assignment) = &self.assignment else {
            return self.refuse("is not assigned to a window", "assign it first");
        };
        let is_awaited = |step| self.awaited_window() == Some((window, step));
        let refuse_in_state = |why: &str, hint| {
            let reason = self.reason().map_or(String::new(), |it| format!(" ({it})"));
            self.refuse(
                format!("{why}: its state is {}{reason}", self.state()),
                hint,
            )
        };
        match action {
            _ if self.cleaned || self.state() == State::Merged => {
                self.refuse("is finished", "add a new task")
            }
            Close if self.state() != State::Ready => refuse_in_state(
                "cannot be closed",
                "it needs a delivery that has passed the checks and the review",
            ),
            Review if self.is_author(window) => self.refuse(
                format!("is {window}'s own work, which {window} cannot review"),
                "a window or member that wrote none of it reviews",
            ),
            Review if assignment.reviewer.as_deref() != Some(window) => self.refuse(
                format!("does not have {window} as its reviewer"),
                "whoever assigned it can name the reviewer",
            ),
            Review if !is_awaited(Step::Review) => {
                refuse_in_state("is not up for review", "wait for the mail that asks for it")
            }
            Close | Review => Ok(()),
            _ if assignment.window != window => self.refuse(
                format!("is assigned to {}, not to {window}", assignment.window),
                "have it assigned to you first",
            ),
            _ if action != Acknowledge && !assignment.acknowledged => {
                let why = format!("has not been acknowledged by {window}");
                self.refuse(why, "`ack` it first")
            }
            Deliver if !is_awaited(Step::Work) => {
                refuse_in_state("awaits no delivery", "wait for mail about it")
            }
            Start if self.hold.is_some() || assignment.closed => {
                refuse_in_state("cannot be started", "mail tells you when it is with you")
            }
            _ => Ok(()),
        }
    }

    /// An issue's task is steered on GitHub, where everyone can see it.
    pub fn require_local(&self) -> Result<()> {
        let hint = "reply to it, close it or merge its pull request on GitHub";
        match self.issue {
            Some(issue) => self.refuse(format!("belongs to issue #{issue}"), hint),
            None => self.require_uncleaned(),
        }
    }

    pub fn require_uncleaned(&self) -> Result<()> {
        if self.cleaned {
            let hint = "only `squad-oc task show` still knows it";
            return self.refuse("has been cleaned away", hint);
        }
        Ok(())
    }

    /// Fails unless the task has changed files.
    pub fn require_change(&self) -> Result<()> {
        self.require_uncleaned()?;
        if self.tip().tree == self.root.tree {
            let hint = format!("`squad-oc task show {}` says where it stands", self.id);
            return self.refuse("has changed nothing", hint);
        }
        Ok(())
    }

    fn refuse_as_busy(&self) -> Result<()> {
        let hint = format!("wait for it, or `squad-oc task stop {}` first", self.id);
        self.refuse(format!("is {}", self.state()), hint)
    }

    /// The error "task N `why`".
    pub fn refuse<T>(&self, why: impl Display, hint: impl Into<String>) -> Result<T> {
        Err(Error::new(format!("task {} {why}", self.id)).hint(hint))
    }
}
