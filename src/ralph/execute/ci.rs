//! The repository's own CI: running it again, reading its logs, and knowing whether to expect it.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::Executor;
use crate::error::Result;
use crate::git::Repository;
use crate::github::{Pull, RepoState};
use crate::ralph::decide::ci::{has_ci, names, new_failures};
use crate::ralph::status_comment::Rerun;
use crate::sys::{files, secrets, text};
use crate::task::{Event, Task};

/// How long to wait for a first result from CI that may not apply to the change.
const GRACE: SignedDuration = SignedDuration::from_mins(10);
const LOG_BYTES: usize = 6000;
const MAX_LOGS: usize = 4;

impl Executor<'_> {
    /// Only GitHub Actions can be run again: any other check belongs to its own app.
    pub(super) async fn rerun(&self, pull: &Pull) -> Result<()> {
        let failed = new_failures(pull, self.context.repo);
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
            self.note(|notes| notes.rerun = Some(Rerun { jobs, unconfirmed }))
        };
        // Recorded first: a re-run hides the failure, so if its reply were lost nothing would show it.
        note(&runs, true)?;
        for run in runs.clone() {
            if !self.github.rerun(run).await? {
                runs.remove(&run);
            }
        }
        note(&runs, false)
    }

    pub(super) async fn fix_ci(&self, task: &Task, pull: &Pull) -> Result<()> {
        let failed = new_failures(pull, self.context.repo);
        let mut log = String::new();
        for check in failed.iter().take(MAX_LOGS) {
            let output = match check.job.filter(|_| check.workflow_run().is_some()) {
                Some(job) => (self.github.job_log(job).await)
                    .unwrap_or_else(|error| format!("Its log cannot be read: {error}")),
                None => check.description.clone().unwrap_or_default(),
            };
            log += &format!("== {}\n{}\n", check.name, end_of_log(&output));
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

/// Until when to wait for a first CI result on `commit`, which was pushed just now.
pub async fn expected_until(
    git: &Repository,
    commit: &str,
    repo: &RepoState,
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
    let reported = has_ci(repo.checks_of_last_merged()) || has_ci(repo.base.checks());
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
        let one_unfiltered = "on:\n  push:\n    branches: [main]\n  pull_request:\n";
        for (yaml, sure) in [
            ("on: push", Some(true)),
            ("on: [issues, pull_request]", Some(true)),
            (one_unfiltered, Some(true)),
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
