//! Carrying out one action. Each can be repeated after a crash without doing anything twice.

use super::case::{Case, Local, words_in};
use super::decide::{Action, Scene};
use super::journal::Notice;
use super::lease::Leases;
use super::status_comment::{Notes, wording};
use super::survey::{self, Survey};
use super::{Journal, intake, pull_text, question};
use crate::error::{Error, Result};
use crate::git::Revision;
use crate::github::GitHub;
use crate::runner::RunnerClient;
use crate::task::{Event, Hold, NeedKind, NewTask, Task};
use crate::workspace::Workspace;

pub struct Attendant<'a> {
    pub workspace: &'a Workspace,
    pub github: &'a GitHub,
    pub client: &'a RunnerClient<'a>,
    pub leases: &'a Leases<'a>,
    pub journal: &'a Journal,
    pub survey: &'a Survey,
    pub scene: &'a Scene<'a>,
}

impl Attendant<'_> {
    /// Only while the issue is claimed, and `case` was read since.
    pub async fn perform(&self, case: &Case, action: Action) -> Result<()> {
        let number = case.issue.number;
        let task = || {
            case.task
                .as_ref()
                .ok_or_else(|| Error::new("it has no task"))
        };
        let pull = || {
            case.pull
                .as_ref()
                .ok_or_else(|| Error::new("it has no pull request"))
        };
        survey::follow(self.workspace, number, true)?;
        match action {
            Action::Start => self.start(case).await,
            Action::TakeOver => self.take_over(case, task()?).await,
            Action::Work => self.work(task()?),
            Action::Hear => self.hear(case, task()?).await,
            Action::Reassign(member) => self.reassign(case, task()?, member),
            Action::End(hold) => self.end(case, task()?, hold).await,
            Action::Report => self.report(case, task()?).await,
            Action::Ask => {
                let comment = question::comment(case, task()?);
                let comment = comment.ok_or_else(|| Error::new("it has no question"))?;
                self.github.comment(number, &comment).await
            }
            Action::ChooseLabel(label) => self.note(case, |notes| notes.label = Some(label)),
            Action::Label(label) => self.github.add_label(number, &label).await,
            Action::ClearRetry => {
                self.github
                    .remove_label(number, &self.scene.options.retry_label)
                    .await
            }
            Action::Publish => self.publish(case, task()?).await,
            Action::AdoptPush => self.adopt_push(task()?).await.map(drop),
            Action::CatchUp { push } => self.catch_up(case, task()?, push).await,
            Action::Rerun => self.rerun(case, pull()?).await,
            Action::FixCi => self.fix_ci(task()?, pull()?).await,
            Action::BlameBase(remark) => {
                self.remark(case, task()?, remark)?;
                self.note(case, |notes| notes.base_broken = true)
            }
            Action::Remark(remark) => self.remark(case, task()?, remark),
            Action::Merge => self.merge(case, task()?, pull()?).await,
        }
    }

    pub(super) fn record(&self, task: &Task, event: Event) -> Result<()> {
        self.workspace.ledger.record(task.id, event).map(drop)
    }

    pub(super) fn note(&self, case: &Case, change: impl FnOnce(&mut Notes)) -> Result<()> {
        Local::change(&self.workspace.ledger, case.issue.number, |local| {
            change(&mut local.notes)
        })
    }

    pub(super) async fn fetch_base(&self) -> Result<Revision> {
        self.workspace
            .repository
            .fetch(&self.survey.pulse.base.name)
            .await
    }

    /// After a task has ended, a new start takes a new branch and keeps the count of what was spent.
    async fn start(&self, case: &Case) -> Result<()> {
        let (title, body) = case
            .assignment()
            .ok_or_else(|| Error::new("its text may not be used"))?;
        let base = self.fetch_base().await?;
        let subject = pull_text::subject(
            &self.workspace.repository,
            &base.commit,
            &title,
            &case.issue.labels,
        )
        .await?;
        let route = intake::route(case, self.scene.team);
        let member = route.member.map(|member| member.name);
        self.journal
            .detail(&format!("#{} {title}\n{body}", case.issue.number));
        let new = NewTask {
            title,
            body,
            issue: Some(case.issue.number),
            member,
            subject: Some(subject),
            ..NewTask::default()
        };
        let restarts = case.notes.restarts + u32::from(case.task.is_some());
        let notes = Notes {
            heard: case.keys(),
            triggers: case.orders.triggers.clone(),
            project: self.scene.options.scope.project,
            label: case.notes.label.clone(),
            chosen: case.orders.member.clone(),
            restarts,
            ..Notes::default()
        };
        self.note(case, |old| *old = notes)?;
        let adjust = |task: &mut Task| {
            task.routed_because = route.reason;
            if let Some(old) = &case.task {
                task.branch += &format!("-{}", restarts + 1);
                task.spend = old.spend.clone();
            }
        };
        let task = self.workspace.add_task(new, base, adjust).await?;
        let by = task
            .member
            .as_ref()
            .map(|member| format!(", by {member}: {}", task.routed_because));
        self.journal.tell(Notice::about(
            "started",
            task.issue,
            format!("started: {}{}", task.title, by.unwrap_or_default()),
        ));
        Ok(())
    }

    fn work(&self, task: &Task) -> Result<()> {
        self.record(task, Event::Resumed)?;
        self.client.request(task.id)
    }

    async fn hear(&self, case: &Case, task: &Task) -> Result<()> {
        let note = words_in(case.news());
        // A crash just after the grant leaves the same words unheard.
        let note = note.filter(|note| {
            task.guidance
                .last()
                .is_none_or(|last| !last.ends_with(note))
                || task.hold.is_some()
        });
        let base_failed = task
            .need()
            .is_some_and(|need| need.kind == NeedKind::BaseFails);
        if base_failed || (task.hold.is_some() && task.pr.is_none()) {
            self.workspace
                .branches()
                .move_base(task.id, self.fetch_base().await?)
                .await?;
        }
        self.record(task, Event::Granted { note })?;
        self.note(case, |notes| {
            notes.heard.extend(case.keys());
            notes.enqueued &= !case.asks_retry();
        })
    }

    fn reassign(&self, case: &Case, task: &Task, member: String) -> Result<()> {
        if task.member.as_ref() != Some(&member) {
            self.record(
                task,
                Event::Routed {
                    member,
                    tier: task.tier,
                    reason: "chosen by its label".into(),
                },
            )?;
        }
        self.note(case, |notes| notes.chosen.clone_from(&case.orders.member))
    }

    async fn end(&self, case: &Case, task: &Task, hold: Hold) -> Result<()> {
        if let (Hold::Merged, Some(pull)) = (&hold, &case.pull) {
            self.workspace.memory().remember(task).await?;
            let branch = format!("refs/heads/{}", task.branch);
            if self.scene.options.auto_merge
                && let Err(error) = self
                    .workspace
                    .repository
                    .delete_remote(&branch, &pull.head)
                    .await
            {
                self.journal.failed(
                    task.issue,
                    &error.context(format!("`{}` is merged, but was not deleted", task.branch)),
                );
            }
        }
        self.record(task, Event::Held(hold))
    }

    async fn report(&self, case: &Case, task: &Task) -> Result<()> {
        let body = wording::comment(case, task, self.scene)?;
        match &case.status {
            Some((id, _)) => self.github.edit_comment(id, &body).await?,
            None => self.github.comment(case.issue.number, &body).await?,
        }
        Ok(())
    }

    async fn catch_up(&self, case: &Case, task: &Task, push: bool) -> Result<()> {
        let moved = self
            .workspace
            .branches()
            .move_base(task.id, self.fetch_base().await?)
            .await?;
        self.note(case, |notes| {
            notes.unpushed = (!push && !moved.work_due).then(|| moved.tip().commit.clone())
        })
    }

    fn remark(&self, case: &Case, task: &Task, remark: String) -> Result<()> {
        self.workspace.ledger.remark(task.id, &remark)?;
        self.note(case, |notes| notes.remarks.push(remark))
    }
}
