//! Work: a member edits a checkout, and the program commits what is there.

use crate::engine::Access;
use crate::error::Result;
use crate::git::Worktree;
use crate::runner::ask::{Answer, Ask};
use crate::runner::job::{Halt, Job, unless_stopped};
use crate::settings::Tier;
use crate::task::instructions::Rules;
use crate::task::prompt::{self, Assignment, Briefing};
use crate::task::{Event, Feedback, Purpose, Round, State, report};
use crate::team::Member;

/// The round of an allowance that gets a stronger model or fresh eyes.
const ESCALATED_ROUND: u32 = 3;

impl Job<'_> {
    pub(in crate::runner) async fn work(&mut self) -> Result<(), Halt> {
        self.escalate()?;
        let member = self
            .team
            .require(self.task.member.as_deref().unwrap_or_default())?
            .clone();
        match self.task.purpose {
            Purpose::Report => return self.report(&member).await,
            Purpose::Plan => return self.plan(&member).await,
            Purpose::Change | Purpose::Whole => {}
        }
        let (id, tip, stop) = (
            self.task.id,
            self.task.tip().commit.clone(),
            self.stop.clone(),
        );
        let checkout = self.checkout().await?;
        // If the task's own change broke setup, the check step says so and this round mends it.
        unless_stopped(&stop, checkout.prepare(&tip)).await?;
        let worktree = checkout.worktree.clone();

        let resume = self
            .conversation
            .take()
            .filter(|(name, _)| *name == member.name)
            .map(|(_, id)| id);
        let text = prompt::work(
            &self.task,
            self.assignment(&member, resume.is_some()).await?,
        )?;
        self.checkout().await?.set_owner(Some(id))?;
        let ask = Ask {
            member: Some(&member),
            tier: self.task.tier,
            access: Access::Work,
            rules: Rules::work(
                &self.team,
                &member,
                &self.workspace.settings.check_commands(),
            )?,
            text,
            resume,
        };
        let outcome = match self.ask(ask).await {
            Ok(answer) => Ok(self.finish_round(&member, &worktree, answer).await?),
            Err(halt) => {
                self.workspace
                    .checkouts()
                    .save_partial(id, &worktree)
                    .await?;
                Err(halt)
            }
        };
        self.checkout().await?.set_owner(None)?;
        outcome
    }

    /// After two rounds that did not pass: a stronger model if there is one, else another member.
    fn escalate(&mut self) -> Result<()> {
        let task = &self.task;
        let stuck = task
            .feedback
            .iter()
            .any(|item| !matches!(item, Feedback::Conflict { .. } | Feedback::Advice { .. }));
        if task.round_in_allowance() != ESCALATED_ROUND || !stuck || task.escalated {
            return Ok(());
        }
        let author = self
            .team
            .require(task.member.as_deref().unwrap_or_default())?;
        let stronger = self.has_stronger_model(author);
        let other = self
            .team
            .lead()
            .into_iter()
            .chain(self.team.workers())
            .find(|other| other.id != author.id);
        let (member, reason) = match other {
            _ if stronger => (author, "the third round goes to the strong tier"),
            Some(other) => (other, "the third round goes to another member"),
            None => (author, "the third round starts afresh"),
        };
        let routed = Event::Routed {
            member: member.name.clone(),
            tier: Tier::Strong,
            reason: reason.into(),
        };
        self.conversation = None;
        self.record(routed)
    }

    pub(super) async fn briefing(&self, member: &Member) -> Result<Briefing> {
        Ok(Briefing {
            memory: self
                .workspace
                .memory()
                .recall(&self.task, Some(member))
                .await?,
            earlier: self.workspace.ledger.get_all(&self.task.after)?,
        })
    }

    async fn assignment(&self, member: &Member, resumed: bool) -> Result<Assignment> {
        Ok(Assignment {
            briefing: if resumed {
                None
            } else {
                Some(self.briefing(member).await?)
            },
            failing_on_base: self.runner.checker.known_failures(&self.task.base),
        })
    }

    async fn finish_round(
        &mut self,
        member: &Member,
        worktree: &Worktree,
        answer: Answer,
    ) -> Result<()> {
        let Answer {
            conversation,
            reply,
            failure,
        } = answer;
        let report = if failure.is_none() {
            report::work(&reply)
        } else {
            report::WorkReport::default()
        };
        // A conversation that ended badly, say by outgrowing its context, would do so again.
        self.conversation = conversation
            .filter(|_| failure.is_none())
            .map(|id| (member.name.clone(), id));
        let mut tree = self
            .workspace
            .checkouts()
            .tree_of(&self.task, worktree)
            .await?;
        if tree != self.task.round_start && tree != self.task.base.tree {
            let mut informed = self.task.clone();
            informed.take_lessons(&report);
            if let Some((path, log)) = self.workspace.memory().tracked_log(&informed).await? {
                tree = worktree.tree_with(&path, &log).await?;
            }
        }
        let head = self
            .workspace
            .checkouts()
            .head_for(&self.task, &tree)
            .await?;
        self.record(Event::Worked(Round {
            head: head.clone(),
            report,
            failure,
        }))?;
        // A round that ends just as the task is stopped does not count, but its edits are kept.
        if matches!(self.task.state(), State::Stopped | State::Discarded) {
            self.record(Event::Saved(head))?;
        }
        Ok(())
    }
}
