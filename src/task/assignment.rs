//! A task whose work, and perhaps whose review, is done by a window: whose turn it is, what that
//! window may do, and what each is told. Pure, like `machine`.

use globset::{GlobBuilder, GlobSetBuilder};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Feedback, Hold, State, Step, Task};
use crate::error::{Error, Result};
use crate::sys::text;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub window: String,
    pub acknowledged: bool,
    /// Folders, files and globs, from the project's folder. None at all allows everything.
    pub paths: Vec<String>,
    /// The window that reviews; otherwise a member does.
    pub reviewer: Option<String>,
    /// The window that assigned it, if one did.
    pub by: Option<String>,
    /// When the present round was started.
    pub since: Option<Timestamp>,
    /// It is ready, and the window's checkout no longer counts as its files.
    pub closed: bool,
}

/// What a window does to a task.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Act {
    Acknowledge,
    Start,
    Deliver,
    Review,
    Close,
}

/// A round of work or a review by a window. What it cost is known only to that window.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WindowStep {
    pub window: String,
    pub step: Step,
    pub began: Timestamp,
    pub ended: Timestamp,
}

impl Assignment {
    /// Those of `changed` that it does not allow. `prefix` leads from the repository's top to the project.
    pub fn outside<'c>(&self, changed: &'c [String], prefix: &str) -> Result<Vec<&'c str>> {
        let mut globs = GlobSetBuilder::new();
        for path in &self.paths {
            let exact = globset::escape(path);
            for pattern in [&exact, path] {
                for pattern in [pattern, &format!("{pattern}/**")] {
                    globs.add(GlobBuilder::new(pattern).literal_separator(true).build()?);
                }
            }
        }
        let globs = globs.build()?;
        let is_allowed = |path: &str| {
            self.paths.is_empty()
                || path
                    .strip_prefix(prefix)
                    .is_some_and(|path| globs.is_match(path))
        };
        let changed = changed.iter().map(String::as_str);
        Ok(changed.filter(|path| !is_allowed(path)).collect())
    }
}

impl Task {
    /// The window that is to do `step`, if the runner is not.
    pub(super) fn window_for(&self, step: Step) -> Option<&str> {
        let assignment = self.assignment.as_ref()?;
        match step {
            Step::Work => Some(&assignment.window),
            Step::Review => assignment
                .reviewer
                .as_deref()
                .filter(|reviewer| !self.is_author(reviewer)),
            _ => None,
        }
    }

    /// The window that the task waits for, and what it has to do.
    pub fn turn(&self) -> Option<(&str, Step)> {
        let step = self.outstanding().filter(|_| self.hold.is_none())?;
        Some((self.window_for(step)?, step))
    }

    pub fn is_author(&self, name: &str) -> bool {
        let mut authors = self.authors.iter().chain(&self.member);
        authors.any(|author| author == name)
    }

    /// Whether edits in `window`'s checkout, once it has started the task, are edits of the task.
    pub fn is_with(&self, window: &str) -> bool {
        let is_open = |it: &Assignment| it.window == window && it.acknowledged && !it.closed;
        self.assignment.as_ref().is_some_and(is_open)
            && !matches!(self.hold, Some(Hold::Merged | Hold::Discarded { .. }))
            && !self.cleaned
    }

    pub fn is_assigned(&self) -> bool {
        self.assignment.as_ref().is_some_and(|it| !it.closed)
            && !matches!(self.state(), State::Merged | State::Discarded)
    }

    pub(super) fn awaits_acknowledgement(&self) -> bool {
        matches!(self.turn(), Some((_, Step::Work)))
            && self.assignment.as_ref().is_some_and(|it| !it.acknowledged)
    }

    /// The rules for windows. An event that fails here changes nothing.
    pub fn permit(&self, window: &str, act: Act) -> Result<()> {
        let id = self.id;
        let refuse =
            |why: String, hint: &str| Err(Error::new(format!("task {id} {why}")).hint(hint));
        let Some(assignment) = &self.assignment else {
            return refuse("is not assigned to a window".into(), "assign it first");
        };
        let standing = || match self.reason() {
            Some(reason) => format!("its state is {} ({reason})", self.state()),
            None => format!("its state is {}", self.state()),
        };
        let is_turn = |step| self.turn() == Some((window, step));
        match act {
            _ if self.cleaned || self.hold == Some(Hold::Merged) => {
                refuse("is finished".into(), "add a new task")
            }
            Act::Close if self.state() != State::Ready => refuse(
                format!("cannot be closed: {}", standing()),
                "it needs a delivery that has passed the checks and the review",
            ),
            Act::Close => Ok(()),
            Act::Review if self.is_author(window) => refuse(
                format!("is {window}'s own work, which {window} cannot review"),
                "a window or member that wrote none of it reviews",
            ),
            Act::Review if assignment.reviewer.as_deref() != Some(window) => refuse(
                format!("does not have {window} as its reviewer"),
                "whoever assigned it can name the reviewer",
            ),
            Act::Review if !is_turn(Step::Review) => refuse(
                format!("is not up for review: {}", standing()),
                "wait for the mail that asks for it",
            ),
            Act::Review => Ok(()),
            _ if assignment.window != window => refuse(
                format!("is assigned to {}, not to {window}", assignment.window),
                "have it assigned to you first",
            ),
            Act::Acknowledge => Ok(()),
            _ if !assignment.acknowledged => refuse(
                format!("has not been acknowledged by {window}"),
                "`ack` it first",
            ),
            Act::Deliver if !is_turn(Step::Work) => refuse(
                format!("awaits no delivery: {}", standing()),
                "wait for mail about it",
            ),
            Act::Start if self.hold.is_some() || assignment.closed => refuse(
                format!("cannot be started: {}", standing()),
                "mail tells you when it is with you",
            ),
            Act::Start | Act::Deliver => Ok(()),
        }
    }

    /// Keeps the times of an act that is about to be applied.
    pub fn clock(&mut self, window: &str, act: Act, now: Timestamp) {
        let Some(assignment) = &mut self.assignment else {
            return;
        };
        let (step, began) = match act {
            Act::Start => {
                assignment.since.get_or_insert(now);
                self.started.get_or_insert(now);
                return;
            }
            Act::Deliver => (Step::Work, assignment.since.take()),
            Act::Review => (Step::Review, None),
            Act::Acknowledge | Act::Close => return,
        };
        self.spend.unpriced_calls += 1;
        self.spend.unmeasured_calls += 1;
        self.window_steps.push(WindowStep {
            window: window.into(),
            step,
            began: began.unwrap_or(self.updated),
            ended: now,
        });
    }

    /// What windows should know of the task as it stands. The ledger mails each line when it is new.
    pub fn notices(&self) -> Vec<(String, String)> {
        let Some(assignment) = &self.assignment else {
            return Vec::new();
        };
        let (id, title, state) = (self.id, &self.title, self.state());
        let said = match self.turn() {
            Some((_, Step::Review)) => format!(
                "t{id} awaits your review of commit {}: {title}",
                self.short_commit()
            ),
            Some(_) if !assignment.acknowledged => {
                format!("t{id} is assigned to you, and starts when you `ack` it: {title}")
            }
            Some(_) => match self.feedback.last() {
                Some(feedback) => format!("t{id} is back with you: {}", gist(feedback)),
                None => format!("t{id} is with you: {title}"),
            },
            None if State::UNFINISHED.contains(&state) => return Vec::new(),
            None => match self.reason() {
                Some(reason) => format!("t{id} {state}: {reason}"),
                None => format!("t{id} {state}: {title}"),
            },
        };
        let mut told = match self.turn() {
            Some((window, _)) => vec![window],
            None => vec![assignment.window.as_str()],
        };
        told.extend(assignment.by.as_deref().filter(|_| self.turn().is_none()));
        told.dedup();
        let said = text::abridge(&text::one_line(&said), 600);
        told.iter().map(|to| ((*to).into(), said.clone())).collect()
    }

    /// By which a reviewer names what it has read.
    pub fn short_commit(&self) -> &str {
        text::head(&self.tip().commit, 10)
    }
}

/// Why a round is due, in a line.
fn gist(feedback: &Feedback) -> String {
    match feedback {
        Feedback::Checks { failed } => {
            let failed: Vec<_> = failed.iter().map(ToString::to_string).collect();
            failed.join("; ")
        }
        Feedback::Findings {
            reviewer, summary, ..
        } => format!("{reviewer} asks for changes: {summary}"),
        Feedback::Unfinished { cause } => cause.clone(),
        Feedback::Conflict { paths } => format!("it conflicts in {}", paths.join(", ")),
        Feedback::Ci { name, .. } => format!("CI failed: {name}"),
        Feedback::Advice { answer, .. } => answer.clone(),
        Feedback::Person => "the user has added a note".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::Assignment;

    #[test]
    fn paths_are_folders_files_or_globs_inside_the_project() {
        let assignment = Assignment {
            paths: ["src", "docs/*.md", "app/[id].ts"].map(String::from).into(),
            ..Assignment::default()
        };
        let allowed = ["web/src/a/b.rs", "web/docs/a.md", "web/app/[id].ts"];
        let outside = ["web/src2/a", "web/docs/deep/a.md", "src/a", "web/x"];
        let changed: Vec<String> = allowed
            .iter()
            .chain(&outside)
            .map(|it| (*it).into())
            .collect();
        assert_eq!(assignment.outside(&changed, "web/").unwrap(), outside);
    }
}
