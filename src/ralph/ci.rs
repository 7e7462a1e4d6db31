//! The repository's own CI: waiting for it, running it again, and sending its failures back.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::attend::Attendant;
use super::case::Case;
use super::decide::{Action, Next, RestKind, Scene};
use super::status_comment::Rerun;
use crate::error::Result;
use crate::git::Repository;
use crate::github::{Check, Outcome, Pull, Pulse};
use crate::sys::{files, secrets, text};
use crate::task::{Event, Task};

/// Starts the name of each commit status of ours.
pub const OWN_PREFIX: &str = "squad-oc/";
/// How long CI that may not apply to a change is given to show itself.
const GRACE: SignedDuration = SignedDuration::from_mins(10);
const LOG_BYTES: usize = 6000;
const MAX_LOGS: usize = 4;

fn with(outcome: Outcome, checks: &[Check]) -> impl Iterator<Item = &Check> + Clone {
    checks
        .iter()
        .filter(move |check| check.outcome() == outcome && !check.name.starts_with(OWN_PREFIX))
}

fn has_ci(checks: &[Check]) -> bool {
    checks
        .iter()
        .any(|check| !check.name.starts_with(OWN_PREFIX))
}

pub fn is_running(case: &Case, pull: &Pull, now: Timestamp) -> bool {
    let is_expected = case
        .notes
        .ci_expected_until
        .is_some_and(|until| now < until);
    with(Outcome::Pending, pull.checks()).next().is_some()
        || (is_expected && !has_ci(pull.checks()))
}

/// The failed checks that have `on_base` as their outcome on the base.
fn failing<'a>(
    pull: &'a Pull,
    pulse: &'a Pulse,
    on_base: impl Fn(Option<Outcome>) -> bool,
) -> Vec<&'a Check> {
    let there = |check: &Check| {
        pulse
            .base
            .checks()
            .iter()
            .find(|other| other.name == check.name)
            .map(Check::outcome)
    };
    with(Outcome::Failed, pull.checks())
        .filter(|check| on_base(there(check)))
        .collect()
}

fn caused<'a>(pull: &'a Pull, pulse: &'a Pulse) -> Vec<&'a Check> {
    failing(pull, pulse, |on_base| on_base != Some(Outcome::Failed))
}

fn names<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let quoted: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    text::abridge(&quoted.join(", "), 300)
}

/// `None` when CI is green, or there is none.
pub fn decide(case: &Case, task: &Task, pull: &Pull, scene: &Scene) -> Option<Next> {
    let (notes, pulse) = (&case.notes, scene.pulse);
    let waiting = |reason: &str| Some(Next::rest(RestKind::AwaitingCi, reason));
    let repeated = notes.rerun.as_ref().map_or(&[][..], |rerun| &rerun.jobs);
    let failed = failing(pull, pulse, |_| true);
    if is_running(case, pull, scene.now) {
        return waiting(if has_ci(pull.checks()) {
            "CI is running"
        } else {
            "CI has not reported yet"
        });
    } else if failed
        .iter()
        .any(|check| repeated.iter().any(|(job, _)| check.job == Some(*job)))
    {
        return match &notes.rerun {
            Some(rerun) if rerun.unconfirmed => Some(Next::Do(Action::Rerun)),
            _ => waiting("CI is to run again"),
        };
    } else if failed.is_empty() {
        let remark = format!(
            "CI is flaky: {} failed, then passed.",
            names(repeated.iter().map(|(_, name)| name))
        );
        return (!repeated.is_empty() && !notes.remarks.contains(&remark))
            .then_some(Next::Do(Action::Remark(remark)));
    } else if !failing(pull, pulse, |on_base| on_base == Some(Outcome::Pending)).is_empty() {
        return waiting("CI failed, and is still running on the base");
    }
    Some(if caused(pull, pulse).is_empty() {
        let reason = format!(
            "CI already fails on `{}`: {}",
            pulse.base.name,
            names(failed.iter().map(|check| &check.name))
        );
        if notes.base_broken {
            Next::waiting(reason)
        } else {
            Next::Do(Action::BlameBase(reason + "."))
        }
    } else if notes.base_broken && task.base.commit != pulse.base.commit() {
        Next::Do(Action::CatchUp { push: true })
    } else {
        Next::Do(if notes.rerun.is_none() {
            Action::Rerun
        } else {
            Action::FixCi
        })
    })
}

impl Attendant<'_> {
    /// Only GitHub Actions can be run again: any other check belongs to its own app.
    pub(super) async fn rerun(&self, case: &Case, pull: &Pull) -> Result<()> {
        let failed = caused(pull, &self.survey.pulse);
        let mut runs: BTreeSet<_> = failed
            .iter()
            .filter_map(|check| check.workflow_run())
            .collect();
        let note = |runs: &BTreeSet<u64>, unconfirmed| {
            let jobs = failed
                .iter()
                .filter(|check| check.workflow_run().is_some_and(|run| runs.contains(&run)))
                .filter_map(|check| Some((check.job?, text::abridge(&check.name, 60))))
                .collect();
            self.note(case, |notes| {
                notes.rerun = Some(Rerun { jobs, unconfirmed })
            })
        };
        // A re-run hides the failure, so one whose reply is lost would never be known of.
        note(&runs, true)?;
        for run in runs.clone() {
            if !self.github.rerun(run).await? {
                runs.remove(&run);
            }
        }
        note(&runs, false)
    }

    pub(super) async fn fix_ci(&self, task: &Task, pull: &Pull) -> Result<()> {
        let failed = caused(pull, &self.survey.pulse);
        let mut log = String::new();
        for check in failed.iter().take(MAX_LOGS) {
            let said = match check.job.filter(|_| check.workflow_run().is_some()) {
                Some(job) => (self.github.job_log(job).await)
                    .unwrap_or_else(|error| format!("Its log cannot be read: {error}")),
                None => check.description.clone().unwrap_or_default(),
            };
            log += &format!("== {}\n{}\n", check.name, end_of_log(&said));
        }
        let name = names(failed.iter().map(|check| &check.name));
        self.record(task, Event::CiFailed { name, log })
    }
}

/// A job's log ends with its clean-up; the failure is at its last error.
fn end_of_log(log: &str) -> String {
    let log = secrets::scrub(log);
    let error = log
        .rfind("##[error]")
        .and_then(|start| Some(start + log[start..].find('\n')?));
    let lines = log[..error.unwrap_or(log.len())]
        .lines()
        .map(|line| match line.split_once(' ') {
            Some((time, rest)) if time.parse::<Timestamp>().is_ok() => rest,
            _ => line,
        });
    let log = lines.collect::<Vec<_>>().join("\n");
    crate::ui::printable(text::tail(&log, LOG_BYTES)).into_owned()
}

/// How long to wait for CI to show itself on `commit`, which was pushed just now.
pub async fn expected_until(
    git: &Repository,
    commit: &str,
    pulse: &Pulse,
) -> Result<Option<Timestamp>> {
    let listed = git.list(commit, ".github/workflows").await?;
    let blobs: Vec<_> = listed
        .iter()
        .filter(|(name, _)| name.ends_with(".yml") || name.ends_with(".yaml"))
        .map(|(_, blob)| blob.as_str())
        .collect();
    let workflows = git.read_blobs(&blobs).await?;
    let sure = workflows
        .iter()
        .filter_map(|yaml| is_sure_to_run(&files::decode(yaml)))
        .max();
    let reported = has_ci(pulse.checks_of_last_merged()) || has_ci(pulse.base.checks());
    Ok(match sure {
        Some(true) => Some(Timestamp::MAX),
        None if !reported => None,
        _ => Some(Timestamp::now() + GRACE),
    })
}

/// `None` if no pull request starts the workflow, and false if a filter may keep it from running.
fn is_sure_to_run(yaml: &str) -> Option<bool> {
    let workflow = crate::sys::yaml::parse(yaml).ok()?;
    let on = &workflow["on"];
    let sure = |event: &str| match on {
        Value::Object(events) => events.get(event).map(Value::is_null),
        Value::Array(events) => events.iter().any(|name| name == event).then_some(true),
        name => (name == event).then_some(true),
    };
    ["pull_request", "push"].into_iter().filter_map(sure).max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workflow_says_whether_ci_must_come() {
        for (yaml, sure) in [
            ("on: push", Some(true)),
            ("on: [issues, pull_request]", Some(true)),
            (
                "on:\n  push:\n    branches: [main]\n  pull_request:\n",
                Some(true),
            ),
            ("on:\n  pull_request:\n    paths: [web/**]", Some(false)),
            ("on:\n  schedule: []", None),
            ("on: [", None),
        ] {
            assert_eq!(is_sure_to_run(yaml), sure, "{yaml}");
        }
    }

    #[test]
    fn fuzz_logs_and_workflows() {
        let seeds = [
            "2026-01-01T00:00:00.0Z é\n##[error]exit 1\nend",
            "on:\n  push: &a {branches: [main]}\n  pull_request: *a\n",
        ];
        crate::sys::fuzz::run(&seeds, |text| {
            assert!(end_of_log(text).len() <= LOG_BYTES);
            assert!(is_sure_to_run(text).is_none() || text.contains("on"));
        });
    }
}
