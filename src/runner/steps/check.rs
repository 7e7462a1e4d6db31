//! Check: the team's commands on the commit, in a checkout that no agent works in.

use crate::error::Result;
use crate::git::FileDiff;
use crate::runner::checks::Trial;
use crate::runner::job::{Halt, Job, unless_stopped};
use crate::runner::shell::Ending;
use crate::sys::{files, secrets};
use crate::task::{CheckOutcome, CheckResult, CheckRun, Event, test_changes};

impl Job<'_> {
    pub(in crate::runner) async fn check(&mut self) -> Result<(), Halt> {
        let (base, head) = (&self.task.base, self.task.tip());
        let diff = self
            .workspace
            .repository
            .diff(&base.commit, &head.commit)
            .await?;
        let files = diff.files();
        let mut results = forbidden_content(&files);
        if results.is_empty() {
            let commands = self.commands_for(&diff.paths)?;
            results = unless_stopped(&self.stop, self.judge(&commands)).await?;
        }
        let run = CheckRun {
            tree: head.tree.clone(),
            results,
            test_changes: test_changes::find(&files),
        };
        Ok(self.record(Event::Checked(run))?)
    }

    fn commands_for(&self, changed: &[String]) -> Result<Vec<&str>> {
        let prefix = &self.workspace.repository.prefix;
        let changed: Vec<&str> = changed
            .iter()
            .filter_map(|path| path.strip_prefix(prefix))
            .collect();
        let mut commands = Vec::new();
        for check in &self.workspace.settings.checks {
            commands.extend(check.covers(&changed)?.then(|| check.command()));
        }
        Ok(commands)
    }

    async fn judge(&self, commands: &[&str]) -> Result<Vec<CheckResult>> {
        if commands.is_empty() {
            return Ok(Vec::new());
        }
        let (checker, commit) = (&self.runner.checker, &self.task.tip().commit);
        let mut trials = checker.try_on(commit, commands).await?;
        let worth_repeating = |trial: &Trial| {
            !trial.result.passed()
                && !matches!(trial.ran.ending, Ending::TimedOut | Ending::Stalled)
        };
        if trials.iter().any(worth_repeating) {
            self.runner
                .show(self.task.id, "a check failed; trying it once more".into());
            let first = std::mem::replace(&mut trials, checker.try_on(commit, commands).await?);
            let failed_before = |command: &str| {
                first
                    .iter()
                    .any(|old| old.result.command == command && !old.result.passed())
            };
            for trial in trials
                .iter_mut()
                .filter(|trial| trial.result.passed() && failed_before(&trial.result.command))
            {
                trial.result.outcome = CheckOutcome::Flaky;
            }
        }
        for trial in trials.iter_mut().filter(|trial| !trial.result.passed()) {
            if checker
                .baseline(&self.task.base)
                .await?
                .iter()
                .any(|old| trial.fails_like(old))
            {
                trial.result.outcome = CheckOutcome::FailsOnBase;
            }
        }
        let log: Vec<_> = trials
            .iter()
            .map(|trial| format!("== {}\n{}\n", trial.result, trial.ran.output))
            .collect();
        files::write_private(&self.workspace.check_log(self.task.id), log.concat())?;
        Ok(trials.into_iter().map(|trial| trial.result).collect())
    }
}

/// What no change may add, whatever the team's checks are.
fn forbidden_content(files: &[FileDiff]) -> Vec<CheckResult> {
    let rule = |name: &str, problem: &str, breaks: fn(&FileDiff) -> bool| {
        let paths: Vec<_> = files
            .iter()
            .filter(|file| breaks(file))
            .map(|file| file.path)
            .collect();
        (!paths.is_empty()).then(|| CheckResult {
            command: name.into(),
            outcome: CheckOutcome::Failed,
            problem: secrets::scrub(&format!("{problem} {}", paths.join(", "))),
            output: String::new(),
            seconds: 0.0,
        })
    };
    let secret = rule(
        "no secrets",
        "a token, key or password was added to",
        adds_secret,
    );
    let markers = rule("no conflict markers", "markers are left in", adds_markers);
    secret.into_iter().chain(markers).collect()
}

fn adds_secret(file: &FileDiff) -> bool {
    secrets::contains(file.path) || secrets::contains(&file.added.join("\n"))
}

fn adds_markers(file: &FileDiff) -> bool {
    let added = |marker: &str| file.added.iter().any(|line| line.starts_with(marker));
    added("<<<<<<< ") && added(">>>>>>> ")
}
