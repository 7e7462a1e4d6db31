//! Going on with a task that another machine began, from its status comment and its branch.

use super::attend::Attendant;
use super::case::{Case, Local};
use super::journal::Notice;
use crate::error::Result;
use crate::git::Revision;
use crate::task::{NewTask, Task};

impl Attendant<'_> {
    /// Checks and verdicts name the tree that they saw, so they hold only if the branch has that tree.
    pub(super) async fn take_over(&self, case: &Case, recorded: &Task) -> Result<()> {
        let pushed = self.fetch_branch(recorded).await?;
        let base = match &pushed {
            Some(pushed) => self.fork_point(pushed).await?,
            None => self.fetch_base().await?,
        };
        let tree = pushed.as_ref().unwrap_or(&base).tree.clone();
        let has_lost_work =
            recorded.rounds > case.notes.rounds_described && tree != recorded.tip().tree;
        let (_, body) = case.assignment().unwrap_or_default();
        let new = NewTask {
            title: recorded.title.clone(),
            issue: Some(case.issue.number),
            ..NewTask::default()
        };
        // Only what came of the work is taken: a comment chooses no command, tool or limit.
        let facts = recorded.clone();
        let adjust = |task: &mut Task| {
            (task.body, task.subject, task.branch, task.pr) =
                (body, facts.subject, facts.branch, facts.pr);
            (task.trace, task.created, task.spend) = (facts.trace, facts.created, facts.spend);
            (task.member, task.routed_because, task.tier) =
                (facts.member, facts.routed_because, facts.tier);
            (task.rounds, task.granted_at) = (facts.rounds, facts.granted_at.min(facts.rounds));
            (task.hold, task.feedback, task.guidance) =
                (facts.hold, facts.feedback, facts.guidance);
            (task.authors, task.summary, task.question) =
                (facts.authors, facts.summary, facts.question);
            (task.decisions, task.learned) = (facts.decisions, facts.learned);
            (task.checks, task.review) = (facts.checks, facts.review);
            (task.uses, task.started) = (facts.uses, facts.started);
            task.work_due = facts.work_due || has_lost_work || pushed.is_none();
            task.published = pushed.as_ref().map(|pushed| pushed.commit.clone());
            task.head = pushed;
            (task.parents, task.round_start) = (vec![task.tip().commit.clone()], tree);
        };
        self.workspace.add_task(new, base, adjust).await?;
        Local::change(&self.workspace.ledger, case.issue.number, |local| {
            local.notes = case.notes.clone();
            local.adopted = case.status.as_ref().map(|(_, digest)| digest.clone());
        })?;
        self.journal.tell(Notice::about(
            "started",
            recorded.issue,
            "taken over from another machine",
        ));
        Ok(())
    }

    pub(super) async fn fetch_branch(&self, task: &Task) -> Result<Option<Revision>> {
        let git = &self.workspace.repository;
        match git
            .fetch_ref(&format!("refs/heads/{}", task.branch))
            .await?
        {
            Some(commit) => git.revision(&commit).await.map(Some),
            None => Ok(None),
        }
    }

    /// The newest commit of the default branch that `head` has.
    pub(super) async fn fork_point(&self, head: &Revision) -> Result<Revision> {
        let (git, tip) = (&self.workspace.repository, self.fetch_base().await?);
        let find = || git.git(&["merge-base", &tip.commit, &head.commit]);
        if find().answer().await?.is_none() && git.common_dir.join("shallow").exists() {
            return Err(crate::error::Error::new(
                "this clone is too shallow to go on with the branch",
            )
            .hint("run `git fetch --unshallow`"));
        }
        git.revision(&find().text().await?).await
    }
}
