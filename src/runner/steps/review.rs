//! Review: a fresh, read-only conversation with someone who wrote none of the change.

use crate::runner::ask::Ask;
use crate::runner::instructions::Rules;
use crate::runner::job::Job;
use crate::runner::step_error::{StepError, unless_stopped};
use crate::settings::Tier;
use crate::task::{Event, NeedKind, Review, prompt, report};
use crate::team::Member;

/// About 100,000 tokens: what the usual models can read whole, with room to think.
const MAX_DIFF_BYTES: usize = 400 << 10;
const BUILT_IN_REVIEWER: &str = "the built-in reviewer";

impl Job<'_> {
    pub(in crate::runner) async fn review(&mut self) -> Result<(), StepError> {
        let head = self.task.tip().clone();
        let git = &self.workspace.repository;
        let diff = git.diff(&self.task.base.commit, &head.commit);
        let patch = unless_stopped(&self.stop, diff).await?.patch;
        if patch.len() > MAX_DIFF_BYTES {
            let reason = format!(
                "the diff is {} KiB, too large to review whole (the limit is {})",
                patch.len() >> 10,
                MAX_DIFF_BYTES >> 10
            );
            let way_out = "review it yourself, or ask for a smaller change";
            return Err(StepError::needs_you(NeedKind::Other, reason, way_out));
        }
        let reviewer = self.reviewer();
        let memory = self.recall(reviewer.as_ref()).await?;
        let text = prompt::review(&self.task, &memory, &patch)?;
        let member = reviewer.as_ref();
        let name = member.map_or(BUILT_IN_REVIEWER, |member| &member.name);
        let read =
            |reply: &str| report::review(reply).ok_or_else(|| "the reply ends in none".into());
        let again = |task: &_, _: &_| prompt::verdict_again(task);
        let ask = Ask::reading(member, Tier::Strong, Rules::review()?, text);
        // Doubt never approves: a missing verdict is asked for once more, and then the user decides.
        let found = self.ask_twice(ask, again, read).await?.map_err(|cause| {
            let reason = format!("{name} gave no verdict, though asked twice: {cause}");
            let way_out = "review it yourself, or give the reviewer a stronger model";
            StepError::needs_you(NeedKind::NoVerdict, reason, way_out)
        })?;
        Ok(self.record(Event::Reviewed(Review {
            tree: head.tree,
            reviewer: name.into(),
            verdict: found.verdict,
            summary: found.summary,
            findings: found.findings,
        }))?)
    }

    /// The lead; else a reviewer or tester; else anyone. Never an author.
    fn reviewer(&self) -> Option<Member> {
        let finds_faults = |member: &&Member| {
            let role = member.role.to_lowercase();
            ["review", "test", "qa"].iter().any(|it| role.contains(it))
        };
        let (team, task) = (&self.team, &self.task);
        let testers = team.workers().filter(finds_faults);
        let mut candidates = team.lead().into_iter().chain(testers).chain(team.workers());
        let authors = || task.authors.iter().chain(&task.member);
        let wrote = |member: &Member| authors().any(|author| member.is_called(author));
        candidates.find(|member| !wrote(member)).cloned()
    }
}
