//! Review: a fresh, read-only conversation with someone who wrote none of the change.

use crate::runner::ask::Ask;
use crate::runner::job::{Halt, Job};
use crate::settings::Tier;
use crate::task::instructions::Rules;
use crate::task::report::{self, ReviewReport};
use crate::task::{Event, Hold, Need, NeedKind, Review, prompt};
use crate::team::Member;

/// About 100,000 tokens: what the usual models can read whole, with room to think.
const MAX_DIFF_BYTES: usize = 400 << 10;
const BUILT_IN_REVIEWER: &str = "the built-in reviewer";

impl Job<'_> {
    pub(in crate::runner) async fn review(&mut self) -> Result<(), Halt> {
        let head = self.task.tip().clone();
        let patch = self
            .workspace
            .repository
            .diff(&self.task.base.commit, &head.commit)
            .await?
            .patch;
        if patch.len() > MAX_DIFF_BYTES {
            let reason = format!(
                "the diff is {} KiB, too large to review whole (the limit is {})",
                patch.len() >> 10,
                MAX_DIFF_BYTES >> 10
            );
            return Err(needs(
                NeedKind::Other,
                reason,
                "review it yourself, or ask for a smaller change",
            ));
        }
        let reviewer = self.reviewer();
        let memory = self
            .workspace
            .memory()
            .recall(&self.task, reviewer.as_ref())
            .await?;
        let text = prompt::review(&self.task, &memory, &patch)?;
        let name = reviewer
            .as_ref()
            .map_or(BUILT_IN_REVIEWER, |member| &member.name)
            .to_owned();
        let ReviewReport {
            verdict,
            summary,
            findings,
        } = self.verdict(reviewer.as_ref(), &name, text).await?;
        let review = Review {
            tree: head.tree,
            reviewer: name,
            verdict,
            summary,
            findings,
        };
        Ok(self.record(Event::Reviewed(review))?)
    }

    /// The lead; else someone whose trade is finding faults; else anyone. Never an author.
    fn reviewer(&self) -> Option<Member> {
        let finds_faults = |member: &&Member| {
            ["review", "test", "qa"]
                .iter()
                .any(|word| member.role.to_lowercase().contains(word))
        };
        let mut candidates = self
            .team
            .lead()
            .into_iter()
            .chain(self.team.workers().filter(finds_faults))
            .chain(self.team.workers());
        let wrote = |member: &Member| {
            self.task
                .authors
                .iter()
                .chain(&self.task.member)
                .any(|author| member.is_called(author))
        };
        candidates.find(|member| !wrote(member)).cloned()
    }

    /// Doubt never approves: a missing verdict is asked for once more, and then the user decides.
    async fn verdict(
        &mut self,
        member: Option<&Member>,
        name: &str,
        request: String,
    ) -> Result<ReviewReport, Halt> {
        let read =
            |reply: &str| report::review(reply).ok_or_else(|| "the reply ends in none".into());
        let again = |task: &_, _: &_| prompt::verdict_again(task);
        let asked = self
            .ask_twice(
                Ask::reading(member, Tier::Strong, Rules::review()?, request),
                again,
                read,
            )
            .await?;
        asked.map_err(|cause| {
            needs(
                NeedKind::NoVerdict,
                format!("{name} gave no verdict, though asked twice: {cause}"),
                "review it yourself, or give the reviewer a stronger model",
            )
        })
    }
}

fn needs(kind: NeedKind, reason: String, way_out: &str) -> Halt {
    Halt::Task(Hold::NeedsYou(Need::new(kind, reason, way_out)))
}
