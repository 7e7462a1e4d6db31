//! Steps that only read: a report, a plan, and a colleague's answer to a question.

use crate::engine::Access;
use crate::error::Error;
use crate::runner::ask::{Answer, Ask};
use crate::runner::job::{Halt, Job};
use crate::settings::{Check, Tier};
use crate::sys::{secrets, text};
use crate::task::{Event, Plan, prompt, report};
use crate::team::Member;

const MAX_REPORT_BYTES: usize = 256 << 10;

impl Job<'_> {
    pub(super) async fn report(&mut self, member: &Member) -> Result<(), Halt> {
        let text = prompt::report(&self.task, &self.briefing(member).await?)?;
        let Answer { reply, failure, .. } = self
            .ask_reading(Some(member), self.task.tier, text, None)
            .await?;
        if failure.is_some() || reply.trim().is_empty() {
            let cause = failure.unwrap_or_else(|| "the reply was empty".into());
            return Err(
                Error::new(format!("{} gave no report: {cause}", member.name))
                    .hint("ask a narrower question")
                    .into(),
            );
        }
        let text = text::abridge(secrets::scrub(&reply).trim(), MAX_REPORT_BYTES);
        Ok(self.record(Event::Reported { text, plan: None })?)
    }

    /// A plan that cannot be used is asked for once more, with the reason.
    pub(super) async fn plan(&mut self, member: &Member) -> Result<(), Halt> {
        let checks: Vec<_> = self
            .workspace
            .settings
            .checks
            .iter()
            .map(Check::command)
            .collect();
        let request = prompt::plan(
            &self.task,
            &self.briefing(member).await?,
            self.team.workers(),
            &checks,
        )?;
        let (mut resume, mut problem) = (None, String::new());
        for _ in 0..2 {
            let text = if resume.is_some() {
                prompt::plan_again(&self.task, &problem)?
            } else {
                request.clone()
            };
            let answer = self
                .ask_reading(Some(member), self.task.tier, text, resume)
                .await?;
            resume = answer.conversation.filter(|_| answer.failure.is_none());
            let block = report::last_block(&secrets::scrub(&answer.reply))
                .ok_or_else(|| "the reply does not end in a valid json block".to_owned());
            let named = |name: &str| self.team.find(name).map(|member| member.name.clone());
            match answer
                .failure
                .map_or(block, Err)
                .and_then(|block| Plan::read(block, named))
            {
                Ok(plan) => {
                    return Ok(self.record(Event::Reported {
                        text: plan.summary.clone(),
                        plan: Some(plan),
                    })?);
                }
                Err(found) => problem = found,
            }
        }
        Err(
            Error::new(format!("{} gave no usable plan: {problem}", member.name))
                .hint("state the goal more narrowly")
                .into(),
        )
    }

    /// Without a colleague to ask, or an answer from them, the question goes to the user.
    pub(in crate::runner) async fn consult(&mut self) -> Result<(), Halt> {
        let question = self
            .task
            .question
            .clone()
            .expect("only a question is put to a colleague");
        let asker = self.task.member.as_deref().unwrap_or_default();
        let colleague = question.to.as_deref().and_then(|name| self.team.find(name));
        let mut answer = None;
        if let Some(colleague) = colleague.filter(|member| !member.is_called(asker)).cloned() {
            let text = prompt::consult(&self.task, &self.briefing(&colleague).await?, &question)?;
            answer = report::advice(
                &self
                    .ask_reading(Some(&colleague), Tier::Strong, text, None)
                    .await?
                    .reply,
            );
        }
        Ok(self.record(Event::Consulted { answer })?)
    }

    /// Asks in a checkout of the task's newest files, with tools that can only read.
    pub(super) async fn ask_reading(
        &mut self,
        member: Option<&Member>,
        tier: Tier,
        text: String,
        resume: Option<String>,
    ) -> Result<Answer, Halt> {
        let tip = self.task.tip().commit.clone();
        let checkout = self.checkout().await?;
        if resume.is_none() {
            checkout.reset(&tip).await?;
        }
        let directory = checkout.directory();
        self.ask(Ask {
            member,
            tier,
            directory,
            access: Access::ReadOnly,
            text,
            resume,
        })
        .await
    }
}
