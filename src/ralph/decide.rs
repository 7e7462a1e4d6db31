//! What an issue needs next, from the present state of GitHub and the ledger alone. Pure.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::case::{Case, Custody, has_ended, is_active};
use super::intake::{self, Board};
use super::options::{label_for, member_in};
use super::status_comment::wording;
use super::{Options, ci, merge, question};
use crate::github::{Pull, PullState, Pulse};
use crate::task::{Hold, Step, Task, WaitKind};
use crate::team::Team;

const MAX_LABEL_CHARS: usize = 50;

/// What bears on one issue from outside it.
pub struct Scene<'a> {
    pub options: &'a Options,
    pub team: &'a Team,
    /// Names this ledger to other machines.
    pub machine: &'a str,
    pub pulse: &'a Pulse,
    pub board: &'a Board,
    /// The issues that are claimed here and handed to the runner.
    pub working: &'a BTreeSet<u64>,
    pub free_jobs: usize,
    pub room_for_pulls: usize,
    /// The issue whose pull request is being made ready to merge next.
    pub merging: Option<u64>,
    pub now: Timestamp,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    Start,
    /// Make the ledger what another machine's record says.
    TakeOver,
    /// Hand the task to the runner.
    Work,
    /// Give the task what maintainers have said.
    Hear,
    Reassign(String),
    End(Hold),
    /// Write the status comment.
    Report,
    /// Post the member's question.
    Ask,
    ChooseLabel(String),
    Label(String),
    ClearRetry,
    Publish,
    AdoptPush,
    /// Merge the base in, and check the result.
    CatchUp {
        push: bool,
    },
    Rerun,
    FixCi,
    BlameBase(String),
    Remark(String),
    Merge,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Next {
    Do(Action),
    Rest(Rest),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Rest {
    pub kind: RestKind,
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RestKind {
    /// With a short name for the cause.
    Skipped(&'static str),
    /// Until a person acts, a step ends or a place is free.
    Waiting,
    /// For minutes.
    AwaitingCi,
    /// For seconds: GitHub has not caught up.
    Unsettled,
}

impl Next {
    pub fn rest(kind: RestKind, reason: impl Into<String>) -> Self {
        Self::Rest(Rest {
            kind,
            reason: reason.into(),
        })
    }

    pub fn skipped(cause: &'static str, reason: impl Into<String>) -> Self {
        Self::rest(RestKind::Skipped(cause), reason)
    }

    pub fn waiting(reason: impl Into<String>) -> Self {
        Self::rest(RestKind::Waiting, reason)
    }
}

impl Action {
    /// It changes only the ledger, so one comment can report several of them.
    pub fn is_local(&self) -> bool {
        use Action::*;
        matches!(
            self,
            Start
                | TakeOver
                | Hear
                | Reassign(_)
                | End(_)
                | ChooseLabel(_)
                | AdoptPush
                | CatchUp { .. }
                | FixCi
                | BlameBase(_)
                | Remark(_)
        )
    }
}

pub fn decide(case: &Case, scene: &Scene) -> Next {
    let Some(task) = &case.task else {
        return intake::decide(case, scene);
    };
    match (follow(case, task, scene), &case.custody) {
        (Next::Do(Action::Work), Custody::Elsewhere) if scene.free_jobs == 0 => {
            Next::waiting("no job is free")
        }
        (Next::Do(action), Custody::Elsewhere) => match &case.orders.text {
            Err(reason) if !matches!(action, Action::End(_)) => {
                Next::skipped("no-authority", reason)
            }
            _ => Next::Do(Action::TakeOver),
        },
        (Next::Do(action), _) if action.is_local() => Next::Do(action),
        (_, Custody::Here) if wording::is_due(case, task, scene) => Next::Do(Action::Report),
        (next, _) => next,
    }
}

fn follow(case: &Case, task: &Task, scene: &Scene) -> Next {
    let rest = || Next::waiting(task.reason().unwrap_or_default());
    if has_ended(task) {
        return if case.asks_retry() {
            intake::decide(case, scene)
        } else {
            rest()
        };
    }
    if let Some(hold) = ending(case, scene) {
        let is_stopped = |hold: Option<&Hold>| matches!(hold, Some(Hold::Stopped { .. }));
        let is_known = is_stopped(Some(&hold)) && is_stopped(task.hold.as_ref());
        return if is_known {
            rest()
        } else {
            Next::Do(Action::End(hold))
        };
    }
    if let Some(action) = mind_labels(case, task, scene) {
        return Next::Do(action);
    }
    if is_active(task) {
        let is_paused = task
            .wait()
            .is_some_and(|wait| wait.kind == WaitKind::Source);
        let is_running = scene.working.contains(&case.issue.number) && !is_paused;
        return if is_running {
            rest()
        } else {
            Next::Do(Action::Work)
        };
    }
    match &case.pull {
        Some(pull) if task.published.as_ref() != Some(&pull.head) => Next::Do(Action::AdoptPush),
        _ if case.news().next().is_some() => Next::Do(Action::Hear),
        _ if question::is_due(case, task) => Next::Do(Action::Ask),
        _ if task.hold.is_some() => rest(),
        _ if !is_published(case, task) => Next::Do(Action::Publish),
        Some(pull) => tend_pull(case, task, pull, scene),
        None => Next::rest(RestKind::Unsettled, "GitHub does not show its pull request"),
    }
}

/// A merge closes the issue too, so the pull request is looked at first.
fn ending(case: &Case, scene: &Scene) -> Option<Hold> {
    let has = |trigger: &String| case.issue.labels.iter().any(|label| label.name == *trigger);
    let asked = &case.notes.triggers;
    // Cards change columns as work goes on, so only leaving the board counts.
    let lost_card = case.notes.project.is_some()
        && case.notes.project == scene.options.scope.project
        && !scene.board.carded.contains(&case.issue.number);
    let stop = |reason: &str| {
        Some(Hold::Stopped {
            reason: reason.into(),
        })
    };
    match case.pull.as_ref().map(|pull| (pull.state, pull.number)) {
        Some((PullState::Merged, _)) => Some(Hold::Merged),
        Some((PullState::Closed, number)) => Some(Hold::Discarded {
            reason: format!("pull request #{number} was closed without merging"),
        }),
        _ if !case.issue.is_open() => stop("the issue was closed"),
        _ if !asked.is_empty() && !asked.iter().any(has) && case.orders.triggers.is_empty() => {
            stop("its label was removed")
        }
        _ if lost_card => stop("its card was taken off the board"),
        _ => None,
    }
}

/// We label an issue once, and only if no member label was ever on it, so a person's choice stands.
fn mind_labels(case: &Case, task: &Task, scene: &Scene) -> Option<Action> {
    let chosen = case
        .orders
        .member
        .as_ref()
        .filter(|name| case.notes.chosen.as_ref() != Some(name));
    if let Some(member) = chosen.and_then(|name| scene.team.find(name))
        && !matches!(task.running, Some(Step::Route | Step::Work))
    {
        return Some(Action::Reassign(member.name.clone()));
    }
    if case.orders.retry.is_some() && !case.asks_retry() {
        return Some(Action::ClearRetry);
    }
    let applied = case
        .issue
        .events
        .iter()
        .filter_map(|event| event.label.as_ref());
    if applied
        .chain(&case.issue.labels)
        .any(|label| member_in(&label.name).is_some())
    {
        return None;
    }
    if let Some(label) = &case.notes.label {
        return Some(Action::Label(label.clone()));
    }
    let label = label_for(&scene.team.find(task.member.as_deref()?)?.id);
    (label.chars().count() <= MAX_LABEL_CHARS).then_some(Action::ChooseLabel(label))
}

fn is_published(case: &Case, task: &Task) -> bool {
    let head = Some(&task.tip().commit);
    let stays_here = case.orders.approved && case.notes.unpushed.as_ref() == head;
    task.pr.is_some() && (case.notes.described.as_ref() == head || stays_here)
}

fn tend_pull(case: &Case, task: &Task, pull: &Pull, scene: &Scene) -> Next {
    let base = &scene.pulse.base;
    if pull.base != base.name {
        return Next::waiting(format!(
            "someone pointed its pull request at `{}`",
            pull.base
        ));
    }
    match pull.conflicts() {
        None => {
            return Next::rest(
                RestKind::Unsettled,
                "GitHub is still testing whether it merges",
            );
        }
        Some(true) if task.base.commit != base.commit() => {
            return Next::Do(Action::CatchUp { push: true });
        }
        Some(_) => {}
    }
    ci::decide(case, task, pull, scene).unwrap_or_else(|| {
        if scene.options.auto_merge {
            merge::decide(case, task, pull, scene)
        } else {
            Next::waiting(task.reason().unwrap_or("for you to review and merge"))
        }
    })
}
