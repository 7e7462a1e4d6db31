//! From an accepted task to a pull request, keeping whatever people have pushed or written.

use super::attend::Attendant;
use super::case::Case;
use super::ci::{self, OWN_PREFIX};
use super::lease::Claim;
use super::merge::is_protected;
use super::pull_text::{self, Description};
use crate::error::Result;
use crate::github::text::defuse;
use crate::github::{NewPull, Pull};
use crate::sys::text;
use crate::task::{Event, Task};

impl Attendant<'_> {
    pub(super) async fn publish(&self, case: &Case, task: &Task) -> Result<()> {
        let (git, head) = (&self.workspace.repository, &task.tip().commit);
        if self.adopt_push(task).await? {
            return Ok(());
        }
        if task.published.as_ref() != Some(head) {
            self.leases
                .push(Claim::Issue(case.issue.number), head, &task.branch)
                .await?;
            self.record(
                task,
                Event::Published {
                    commit: head.clone(),
                },
            )?;
        }
        self.describe(case, task).await?;
        self.set_statuses(case, task).await?;
        let changed = git.changed_paths(&task.base.commit, head).await?;
        let ci_expected_until = ci::expected_until(git, head, &self.survey.pulse).await?;
        self.note(case, |notes| {
            (notes.described, notes.rounds_described) = (Some(head.clone()), task.rounds);
            notes.protected = changed.into_iter().find(|path| is_protected(path));
            notes.ci_expected_until = ci_expected_until;
            (
                notes.rerun,
                notes.unpushed,
                notes.base_broken,
                notes.enqueued,
            ) = (None, None, false, false);
            notes.remarks.clear();
        })
    }

    /// Whether the remote branch had something that the ledger did not know of.
    pub(super) async fn adopt_push(&self, task: &Task) -> Result<bool> {
        let pushed = self.fetch_branch(task).await?;
        let Some(pushed) = pushed.filter(|pushed| task.published.as_ref() != Some(&pushed.commit))
        else {
            return Ok(false);
        };
        if pushed == *task.tip() {
            self.record(
                task,
                Event::Published {
                    commit: pushed.commit,
                },
            )?;
            return Ok(true);
        }
        let fork = self.fork_point(&pushed).await?;
        let is_older = self
            .workspace
            .repository
            .is_ancestor(&fork.commit, &task.base.commit)
            .await?;
        let base = if is_older { task.base.clone() } else { fork };
        self.workspace.ledger.remark(
            task.id,
            "someone else pushed to the branch; their commits are kept",
        )?;
        self.workspace
            .branches()
            .adopt_push(task.id, pushed, base)
            .await?;
        Ok(true)
    }

    /// With no check run there is no status for checks: a required one then holds the merge back.
    async fn set_statuses(&self, case: &Case, task: &Task) -> Result<()> {
        let passed = task.current_checks().map_or(0, |run| run.results.len());
        let checks =
            (passed > 0).then(|| ("checks", format!("{} passed", text::count(passed, "check"))));
        let review = task
            .current_review()
            .map(|review| ("review", defuse(&review.to_string())));
        let head = &task.tip().commit;
        let set = case
            .pull
            .iter()
            .filter(|pull| pull.head == *head)
            .flat_map(Pull::checks);
        for (name, description) in checks.into_iter().chain(review) {
            let name = format!("{OWN_PREFIX}{name}");
            if !set.clone().any(|check| check.name == name) {
                self.github.pass_status(head, &name, &description).await?;
            }
        }
        Ok(())
    }

    async fn describe(&self, case: &Case, task: &Task) -> Result<()> {
        let pulse = &self.survey.pulse;
        let description = Description::new(task, pulse.is_private);
        if let (Some(number), Some(discussion)) = (task.pr, &case.discussion) {
            let body = description.update(&discussion.body);
            return if body == discussion.body {
                Ok(())
            } else {
                self.github.describe_pull(number, &body).await
            };
        }
        // One that an earlier run opened is adopted, even if someone has closed it since.
        let number = match self.github.find_pull(&task.branch, "all").await? {
            Some(number) => number,
            None => {
                let pull = NewPull {
                    title: &task.subject,
                    body: &pull_text::body(Some(case.issue.number), &description, pulse.template()),
                    branch: &task.branch,
                    base: &pulse.base.name,
                    draft: self.workspace.settings.pull_requests.draft,
                };
                self.github.open_pull(&pull).await?
            }
        };
        self.record(task, Event::PullRequest(number))
    }
}
