//! Check runs and commit statuses.

use super::Hub;
use super::repository::Repository;

#[derive(Debug, Clone, PartialEq)]
pub enum Ci {
    Pending,
    Pass,
    /// With the job's log, or a status's description.
    Fail(String),
}

#[derive(Debug, Clone)]
pub struct Check {
    pub id: u64,
    pub name: String,
    pub result: Ci,
    /// From 1 for a job of GitHub Actions; `None` for a commit status.
    pub attempt: Option<u32>,
    /// The ids of its attempts that failed, which GitHub may go on listing.
    pub earlier: Vec<u64>,
}

/// One run of the repository's workflow.
pub struct Run<'a> {
    repository: &'a Repository,
    sha: &'a str,
    pub attempt: u32,
}

impl Run<'_> {
    pub fn file(&self, path: &str) -> Option<String> {
        self.repository.file(self.sha, path)
    }

    pub fn subject(&self) -> String {
        self.repository.git(&["log", "-1", "--format=%s", self.sha])
    }
}

pub(super) type Workflow = Box<dyn Fn(&Run) -> Ci + Send>;

impl Hub {
    /// Gives every commit a job named `build`. A pending one is judged again at each look.
    pub fn set_ci(&mut self, judge: impl Fn(&Run) -> Ci + Send + 'static) {
        self.workflow = Some(Box::new(judge));
    }

    pub fn set_status(&mut self, sha: &str, context: &str, result: Ci) {
        let (id, name) = (self.next_id(), context.into());
        let checks = self.checks.entry(sha.into()).or_default();
        checks.retain(|check| check.name != context);
        checks.push(Check {
            id,
            name,
            result,
            attempt: None,
            earlier: Vec::new(),
        });
    }

    pub fn checks_of(&mut self, sha: &str) -> Vec<Check> {
        let id = self.next_id();
        let checks = self.checks.entry(sha.into()).or_default();
        if let Some(judge) = &self.workflow {
            if checks.iter().all(|check| check.attempt.is_none()) {
                checks.push(Check {
                    id,
                    name: "build".into(),
                    result: Ci::Pending,
                    attempt: Some(1),
                    earlier: Vec::new(),
                });
            }
            for check in checks
                .iter_mut()
                .filter(|check| check.result == Ci::Pending)
            {
                if let Some(attempt) = check.attempt {
                    check.result = judge(&Run {
                        repository: &self.repository,
                        sha,
                        attempt,
                    });
                }
            }
        }
        checks.clone()
    }

    /// A job shares its id with its workflow run here. A re-run gives it a new one.
    pub(super) fn job(&mut self, id: u64) -> Option<&mut Check> {
        let mut checks = self.checks.values_mut().flatten();
        checks.find(|check| check.id == id && check.attempt.is_some())
    }
}
