//! Whether to wait for the repository's own CI, run it again, or have its failure fixed.

use jiff::Timestamp;

use crate::github::{Check, Outcome, Pull, RepoState};
use crate::ralph::action::{Action, Next, RestKind};
use crate::ralph::context::Context;
use crate::ralph::issue_state::IssueState;
use crate::sys::text;
use crate::task::Task;

/// The names of our own commit statuses start with this. They do not count as CI.
pub const OWN_PREFIX: &str = "squad-oc/";

fn ci_checks(checks: &[Check]) -> impl Iterator<Item = &Check> {
    checks
        .iter()
        .filter(|check| !check.name.starts_with(OWN_PREFIX))
}

pub fn has_ci(checks: &[Check]) -> bool {
    ci_checks(checks).next().is_some()
}

pub fn is_running(state: &IssueState, pull: &Pull, now: Timestamp) -> bool {
    let is_expected = Some(now) < state.notes.ci_expected_until;
    ci_checks(pull.checks()).any(|check| check.outcome() == Outcome::Pending)
        || (is_expected && !has_ci(pull.checks()))
}

fn failures(pull: &Pull) -> impl Iterator<Item = &Check> {
    ci_checks(pull.checks()).filter(|check| check.outcome() == Outcome::Failed)
}

fn outcome_on_base(check: &Check, repo: &RepoState) -> Option<Outcome> {
    let mut on_base = repo.base.checks().iter();
    on_base
        .find(|other| other.name == check.name)
        .map(Check::outcome)
}

/// The checks that fail on the pull request and not on its base.
pub fn new_failures<'a>(pull: &'a Pull, repo: &RepoState) -> Vec<&'a Check> {
    failures(pull)
        .filter(|check| outcome_on_base(check, repo) != Some(Outcome::Failed))
        .collect()
}

pub fn names<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let quoted: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    text::abridge(&quoted.join(", "), 300)
}

/// `None` when CI is green, or there is none.
pub fn decide(state: &IssueState, task: &Task, pull: &Pull, context: &Context) -> Option<Next> {
    let (notes, repo) = (&state.notes, context.repo);
    let waiting = |reason: &str| Some(Next::rest(RestKind::AwaitingCi, reason));
    let repeated = notes.rerun.as_ref().map_or(&[][..], |rerun| &rerun.jobs);
    let was_rerun = |check: &Check| repeated.iter().any(|(job, _)| check.job == Some(*job));
    if is_running(state, pull, context.now) {
        return match has_ci(pull.checks()) {
            true => waiting("CI is running"),
            false => waiting("CI has not reported yet"),
        };
    } else if failures(pull).any(was_rerun) {
        return match &notes.rerun {
            Some(rerun) if rerun.unconfirmed => Some(Next::Do(Action::Rerun)),
            _ => waiting("CI is to run again"),
        };
    } else if failures(pull).next().is_none() {
        let flaky = names(repeated.iter().map(|(_, name)| name));
        let remark = format!("CI is flaky: {flaky} failed, then passed.");
        return (!repeated.is_empty() && !notes.remarks.contains(&remark))
            .then_some(Next::Do(Action::Remark(remark)));
    } else if failures(pull).any(|check| outcome_on_base(check, repo) == Some(Outcome::Pending)) {
        return waiting("CI failed, and is still running on the base");
    }
    Some(if new_failures(pull, repo).is_empty() {
        let failed = names(failures(pull).map(|check| &check.name));
        let reason = format!("CI already fails on `{}`: {failed}", repo.base.name);
        if notes.base_broken {
            Next::waiting(reason)
        } else {
            Next::Do(Action::BlameBase(reason + "."))
        }
    } else if notes.base_broken && task.base.commit != repo.base.commit() {
        Next::Do(Action::CatchUp { push: true })
    } else if notes.rerun.is_none() {
        Next::Do(Action::Rerun)
    } else {
        Next::Do(Action::FixCi)
    })
}
