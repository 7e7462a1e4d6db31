//! Check runs and commit statuses, and the jobs of GitHub Actions behind them.

use std::collections::BTreeMap;

use http::Method;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::{GitHub, text};
use crate::error::{Context, Error, Result};

const LOG_TAIL_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Checked {
    status_check_rollup: Option<Rollup>,
}

#[derive(Debug, Clone, Deserialize)]
struct Rollup {
    #[serde(deserialize_with = "newest")]
    contexts: Vec<Check>,
}

/// A check run or a commit status.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    pub name: String,
    #[serde(alias = "title")]
    pub description: Option<String>,
    /// A check run's id; each re-run has a new one.
    pub job: Option<u64>,
    #[serde(alias = "state")]
    conclusion: Option<String>,
    #[serde(default)]
    check_suite: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Passed,
    Failed,
    /// Still running, or held until a person allows it.
    Pending,
}

impl Checked {
    pub fn checks(&self) -> &[Check] {
        self.status_check_rollup
            .as_ref()
            .map_or(&[], |rollup| &rollup.contexts)
    }
}

impl Check {
    pub fn outcome(&self) -> Outcome {
        match self.conclusion.as_deref() {
            Some("SUCCESS" | "NEUTRAL" | "SKIPPED") => Outcome::Passed,
            None | Some("PENDING" | "EXPECTED" | "ACTION_REQUIRED") => Outcome::Pending,
            Some(_) => Outcome::Failed,
        }
    }

    /// The run of GitHub Actions that it is a job of.
    pub fn workflow_run(&self) -> Option<u64> {
        self.check_suite["workflowRun"]["databaseId"].as_u64()
    }

    /// The same for each run of one job of GitHub Actions.
    fn job_key(&self) -> Option<(String, String, String)> {
        let run = &self.check_suite["workflowRun"];
        let (workflow, event) = (run["workflow"]["id"].as_str()?, run["event"].as_str()?);
        Some((workflow.into(), event.into(), self.name.clone()))
    }
}

/// Keeps only the newest run of each job: GitHub also lists the failed or cancelled runs before it.
fn newest<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<Check>, D::Error> {
    let mut checks = Vec::<Check>::deserialize(source)?;
    let mut newest = BTreeMap::new();
    for check in &checks {
        let job = newest.entry(check.job_key()).or_insert(check.job);
        *job = check.job.max(*job);
    }
    checks.retain(|check| check.job_key().is_none() || newest[&check.job_key()] == check.job);
    Ok(checks)
}

impl GitHub {
    pub async fn pass_status(&self, commit: &str, context: &str, description: &str) -> Result<()> {
        // GitHub refuses a description with a character of four bytes, such as an emoji.
        let description =
            text::fit_line(&description.replace(|c: char| c.len_utf8() == 4, ""), 130);
        let body = json!({ "state": "success", "context": context, "description": description });
        let set = self.submit(Method::POST, &["statuses", commit], body).await;
        set.context(|| "cannot set a commit status")
    }

    /// Runs the failed jobs of a workflow run again. False if GitHub will not.
    pub async fn rerun(&self, run: u64) -> Result<bool> {
        let path = ["actions", "runs", &run.to_string(), "rerun-failed-jobs"];
        match self.write(Method::POST, &path, None).await? {
            reply if reply.status.is_client_error() => Ok(false),
            reply => reply.accept().map(|_| true),
        }
    }

    /// The end of an Actions job's log. It is kept on another host, which is not given the token.
    pub async fn job_log(&self, job: u64) -> Result<String> {
        let url = self.url(&["actions", "jobs", &job.to_string(), "logs"], &[]);
        let reply = self.get(url.clone(), None).await?;
        let stored = reply
            .redirect(&url)
            .ok_or_else(|| Error::new(format!("GitHub answered {}", reply.status)))?;
        // The URL is signed, so it must not appear in an error.
        let hide_url = reqwest::Error::without_url;
        let mut download = self
            .http
            .get(stored)
            .send()
            .await
            .and_then(reqwest::Response::error_for_status)
            .map_err(hide_url)?;
        let mut tail = Vec::new();
        while let Some(chunk) = download.chunk().await.map_err(hide_url)? {
            tail.extend(chunk);
            tail.drain(..tail.len().saturating_sub(LOG_TAIL_BYTES));
        }
        Ok(String::from_utf8_lossy(&tail).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_newer_run_of_the_same_job_replaces_a_failure() {
        let run = |job, workflow, event| {
            let suite = json!({"workflowRun": {"event": event, "workflow": {"id": workflow}}});
            json!({"name": "test", "job": job, "checkSuite": suite})
        };
        let other_app = |job| json!({"name": "test", "job": job});
        let contexts = [
            run(2, "a", "push"),
            run(1, "a", "push"),
            run(3, "b", "push"),
            run(4, "a", "pull_request"),
            other_app(5),
            other_app(6),
        ];
        let rollup = Rollup::deserialize(json!({"contexts": contexts})).unwrap();
        let jobs: Vec<_> = rollup
            .contexts
            .iter()
            .filter_map(|check| check.job)
            .collect();
        assert_eq!(jobs, [2, 3, 4, 5, 6]);
    }
}
