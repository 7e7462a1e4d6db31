//! Check: the team's commands on the commit, in a checkout that no agent works in.

use crate::git::FileDiff;
use crate::runner::job::{Halt, Job, unless_stopped};
use crate::sys::secrets;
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
            let commands = self
                .workspace
                .checks()
                .checks_for(&self.task, &diff.paths)?;
            let judging = self
                .runner
                .checker
                .judge(self.task.id, base, &head.commit, &commands);
            results = unless_stopped(&self.stop, judging).await?;
        }
        let run = CheckRun {
            tree: head.tree.clone(),
            results,
            test_changes: test_changes::find(&files),
        };
        Ok(self.record(Event::Checked(run))?)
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
