//! Route: the rules first, and a model only if they are unclear.

use crate::engine::Access;
use crate::error::Error;
use crate::runner::ask::Ask;
use crate::runner::instructions::Rules;
use crate::runner::job::Job;
use crate::runner::step_error::StepError;
use crate::settings::Tier;
use crate::task::{Event, prompt, report};
use crate::team::Member;

impl Job<'_> {
    pub(in crate::runner) async fn route(&mut self) -> Result<(), StepError> {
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
        let tier = self.task.overrides.tier.unwrap_or(tier);
        Ok(self.record(Event::Routed {
            member: member.name,
            tier,
            reason,
        })?)
    }

    async fn triage(&mut self, workers: &[Member]) -> Result<(Member, Tier, String), StepError> {
        let lead = self.team.lead().cloned();
        let git = &self.workspace.repository;
        let folders = git.folders(&self.task.base.commit).await?;
        let ask = Ask {
            member: lead.as_ref(),
            tier: Tier::Fast,
            access: Access::NoTools,
            rules: Rules::triage(&self.team, &folders)?,
            text: prompt::triage(&self.task)?,
            resume: None,
        };
        // The project's folder must be there, though the step has no tool to look into it.
        self.reset_checkout().await?;
        if let Some(report) = report::triage(&self.ask(ask).await?.reply)
            && let Some(member) = workers.iter().find(|it| it.is_called(&report.member))
        {
            let reason = format!("by triage: {}", report.reason);
            return Ok((member.clone(), report.tier, reason));
        }
        let generalist = lead.unwrap_or_else(|| workers[0].clone());
        Ok((generalist, Tier::default(), "triage named no member".into()))
    }
}
