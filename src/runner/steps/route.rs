//! Route: the rules first, and a model only if they are unclear.

use crate::engine::Access;
use crate::error::Error;
use crate::runner::ask::Ask;
use crate::runner::job::{Halt, Job};
use crate::settings::Tier;
use crate::task::instructions::Rules;
use crate::task::{Event, prompt, report};
use crate::team::Member;

impl Job<'_> {
    pub(in crate::runner) async fn route(&mut self) -> Result<(), Halt> {
        let route = self
            .team
            .route(&format!("{}\n{}", self.task.title, self.task.body));
        let workers: Vec<Member> = self.team.workers().cloned().collect();
        let (member, tier, reason) = match (route.member, workers.as_slice()) {
            (Some(member), _) => (member, Tier::default(), route.reason),
            (None, []) => {
                return Err(Error::new("the team has no members")
                    .hint("add one with `squad-oc cast --add NAME`")
                    .into());
            }
            (None, [only]) => (only.clone(), Tier::default(), "the only member".into()),
            (None, _) => self.triage(&workers).await?,
        };
        let tier = self.task.wishes.tier.unwrap_or(tier);
        Ok(self.record(Event::Routed {
            member: member.name,
            tier,
            reason,
        })?)
    }

    async fn triage(&mut self, workers: &[Member]) -> Result<(Member, Tier, String), Halt> {
        let lead = self.team.lead().cloned();
        let folders = self
            .workspace
            .repository
            .folders(&self.task.base.commit)
            .await?;
        let ask = Ask {
            member: lead.as_ref(),
            tier: Tier::Fast,
            access: Access::NoTools,
            rules: Rules::triage(&self.team, &folders)?,
            text: prompt::triage(&self.task)?,
            resume: None,
        };
        // The project's folder must be there, though the step has no tool to look into it.
        let base = self.task.base.commit.clone();
        self.checkout().await?.reset(&base).await?;
        let chosen = report::triage(&self.ask(ask).await?.reply).and_then(|report| {
            let member = workers
                .iter()
                .find(|member| member.is_called(&report.member))?;
            Some((
                member.clone(),
                report.tier,
                format!("by triage: {}", report.reason),
            ))
        });
        let generalist = || lead.unwrap_or_else(|| workers[0].clone());
        Ok(chosen.unwrap_or_else(|| {
            (
                generalist(),
                Tier::default(),
                "triage named no member".into(),
            )
        }))
    }
}
