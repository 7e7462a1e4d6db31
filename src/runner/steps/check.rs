//! Check: the team's commands on the commit, in a checkout that no agent works in.

use crate::git::FileDiff;
use crate::runner::job::Job;
use crate::runner::step_error::{StepError, unless_stopped};
use crate::sys::secrets;
use crate::task::{CheckOutcome, CheckResult, CheckRun, Event, test_changes};
use crate::workspace::off_thread;

impl Job<'_> {
    pub(in crate::runner) async fn check(&mut self) -> Result<(), StepError> {
        let (workspace, task) = (self.workspace, &self.task);
        let (base, head) = (&task.base, task.tip());
        let checking = async {
            let git = &workspace.repository;
            let diff = git.diff(&base.commit, &head.commit).await?;
            let commands = workspace.checks().checks_for(task, &diff.paths)?;
            // A diff can have hundreds of megabytes.
            let scan = move || {
                let files = diff.files();
                Ok((forbidden_content(&files), test_changes::find(&files)))
            };
            let (mut results, test_changes) = off_thread(scan).await?;
            if results.is_empty() {
                let checker = &self.runner.checker;
                results = checker.run(task.id, base, &head.commit, &commands).await?;
            }
            Ok(CheckRun {
                tree: head.tree.clone(),
                results,
                test_changes,
            })
        };
        let run = unless_stopped(&self.stop, checking).await?;
        Ok(self.record(Event::Checked(run))?)
    }
}

/// What no change may add, whatever the team's checks are.
fn forbidden_content(files: &[FileDiff]) -> Vec<CheckResult> {
    let rule = |name: &str, problem: &str, breaks: fn(&FileDiff) -> bool| {
        let offending = files.iter().filter(|file| breaks(file));
        let paths: Vec<_> = offending.map(|file| file.path).collect();
        (!paths.is_empty()).then(|| CheckResult {
            command: name.into(),
            outcome: CheckOutcome::Failed,
            problem: secrets::scrub(&format!("{problem} {}", paths.join(", "))),
            output: String::new(),
            seconds: 0.0,
        })
    };
    let problem = "a token, key or password was added to";
    let secret = rule("no secrets", problem, |file| file.adds_secret());
    let markers = rule("no conflict markers", "markers are left in", adds_markers);
    secret.into_iter().chain(markers).collect()
}

fn adds_markers(file: &FileDiff) -> bool {
    let added = |marker: &str| file.added.iter().any(|line| line.starts_with(marker));
    added("<<<<<<< ") && added(">>>>>>> ")
}
