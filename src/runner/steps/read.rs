//! Steps that only read: a report, a plan, and a colleague's answer to a question.

use crate::error::{Error, Result};
use crate::runner::ask::{Answer, Ask};
use crate::runner::job::{Halt, Job};
use crate::settings::Tier;
use crate::sys::{secrets, text};
use crate::task::instructions::Rules;
use crate::task::{Event, Plan, Task, prompt, report};
use crate::team::Member;

const MAX_REPORT_BYTES: usize = 256 << 10;

impl Job<'_> {
    pub(super) async fn report(&mut self, member: &Member) -> Result<(), Halt> {
        let text = prompt::report(&self.task, &self.briefing(member).await?)?;
        let Answer { reply, failure, .. } = self
            .ask_reading(Ask::reading(
                Some(member),
                self.task.tier,
                Rules::report(member)?,
                text,
            ))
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
        let checks = self.workspace.settings.check_commands();
        let rules = Rules::plan(&self.team, member, &checks)?;
        let request = prompt::plan(&self.task, &self.briefing(member).await?)?;
        let team = self.team.clone();
        let read = |reply: &str| {
            let block = report::last_block(&secrets::scrub(reply))
                .ok_or("the reply does not end in a valid json block")?;
            Plan::read(block, |name| {
                team.find(name).map(|member| member.name.clone())
            })
        };
        let asked = self.ask_twice(
            Ask::reading(Some(member), self.task.tier, rules, request),
            prompt::plan_again,
            read,
        );
        let plan = asked.await?.map_err(|problem| {
            Error::new(format!("{} gave no usable plan: {problem}", member.name))
                .hint("state the goal more narrowly")
        })?;
        Ok(self.record(Event::Reported {
            text: plan.summary.clone(),
            plan: Some(plan),
        })?)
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
            let ask = Ask::reading(
                Some(&colleague),
                Tier::Strong,
                Rules::consult(&colleague)?,
                text,
            );
            answer = report::advice(&self.ask_reading(ask).await?.reply);
        }
        Ok(self.record(Event::Consulted { answer })?)
    }

    /// If `read` cannot use the reply, asks once more with the text that `again` makes of the problem.
    pub(super) async fn ask_twice<T>(
        &mut self,
        first: Ask<'_>,
        again: fn(&Task, &str) -> Result<String>,
        read: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Result<T, String>, Halt> {
        let (mut resume, mut problem) = (None, String::new());
        for _ in 0..2 {
            let text = match resume {
                Some(_) => again(&self.task, &problem)?,
                None => first.text.clone(),
            };
            let answer = self
                .ask_reading(Ask {
                    text,
                    resume,
                    ..first.clone()
                })
                .await?;
            resume = answer.conversation.filter(|_| answer.failure.is_none());
            match answer.failure.map_or_else(|| read(&answer.reply), Err) {
                Ok(value) => return Ok(Ok(value)),
                Err(found) => problem = found,
            }
        }
        Ok(Err(problem))
    }

    /// Asks in a checkout of the task's newest files.
    async fn ask_reading(&mut self, ask: Ask<'_>) -> Result<Answer, Halt> {
        if ask.resume.is_none() {
            let tip = self.task.tip().commit.clone();
            self.checkout().await?.reset(&tip).await?;
        }
        self.ask(ask).await
    }
}
