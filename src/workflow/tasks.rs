//! Prompt and task steps. Both are ordinary tasks in the ledger; a prompt's is read-only.

use super::record::Done;
use super::run::Run;
use super::step::Brief;
use crate::actions::tasks::{self, MergeOptions, Order, plan};
use crate::error::{Error, Result};
use crate::runner::RunnerClient;
use crate::sys::{ids, secrets, text};
use crate::task::{NewTask, Overrides, Purpose, State, Task, TaskId};
use crate::team::Team;
use crate::ui;

const TITLE_BYTES: usize = 200;

impl Run<'_> {
    /// `lead` is whoever leads the team, by any name. With nobody named, the task is routed.
    pub(super) fn member(&self, brief: &Brief) -> Result<Option<String>> {
        let team = Team::load(&self.workspace.project)?;
        match brief.member.fill(&self.record.variables).trim() {
            "" => Ok(None),
            name if name.eq_ignore_ascii_case("lead") => plan::lead(self.workspace).map(Some),
            name => Ok(Some(team.require(name)?.name.clone())),
        }
    }

    pub(super) async fn prompt(
        &mut self,
        client: &RunnerClient<'_>,
        brief: &Brief,
        is_plan: bool,
    ) -> Result<Done> {
        let purpose = if is_plan {
            Purpose::Plan
        } else {
            Purpose::Report
        };
        let mut task = self.work(client, brief, purpose).await?;
        if is_plan {
            task.summary = plan::save(self.workspace, &task)?.1;
            ui::note(format_args!(
                "`squad-oc task plan --accept {}` carries out the plan.",
                task.id
            ));
        }
        Ok(self.done_by(task))
    }

    pub(super) async fn task(
        &mut self,
        client: &RunnerClient<'_>,
        brief: &Brief,
        merge: bool,
    ) -> Result<Done> {
        let task = self.work(client, brief, Purpose::Change).await?;
        if task.state() == State::Ready && merge {
            self.merge(&task).await?;
        } else if task.state() == State::Ready {
            ui::note(format_args!(
                "`squad-oc task merge {}` puts it in your files.",
                task.id
            ));
        }
        // The user may have merged it themselves before they resumed.
        let applied = self.workspace.ledger.get(task.id)?.applied;
        if let (Some(trail), Some(applied), true) = (&mut self.record.trail, applied, merge) {
            trail
                .add(&self.workspace.repository, applied.before, applied.after)
                .await?;
        }
        Ok(self.done_by(task))
    }

    fn done_by(&self, task: Task) -> Done {
        self.echo(&format!("{}\n", task.summary.trim_end()));
        Done {
            task: Some(task.id),
            output: Some(task.summary),
            ..Done::default()
        }
    }

    async fn merge(&self, task: &Task) -> Result<()> {
        if !task.is_proven() {
            self.confirm(format!(
                "no check covers task {}, and it is to be merged",
                task.id
            ))
            .await?;
        }
        let options = MergeOptions {
            no_sandbox: self.options.no_sandbox,
            ..MergeOptions::default()
        };
        let conflicts = tasks::merge(self.workspace, task.id, &options)
            .await?
            .conflicts;
        if conflicts.is_empty() {
            return Ok(());
        }
        let message = format!(
            "task {} conflicts with your changes in {}",
            task.id,
            conflicts.join(", ")
        );
        Err(Error::new(message).hint("settle the conflict markers there"))
    }

    /// Goes on with the task that an earlier attempt at this step made, unless that was discarded.
    async fn work(
        &mut self,
        client: &RunnerClient<'_>,
        brief: &Brief,
        purpose: Purpose,
    ) -> Result<Task> {
        let (workspace, mut task) = (self.workspace, self.order(brief, purpose)?);
        let digest = ids::digest(format!("{task:?}"), 16);
        let id = match &self.record.task {
            Some((asked, id))
                if *asked == digest && workspace.ledger.get(*id)?.state() != State::Discarded =>
            {
                *id
            }
            _ => {
                task.after = self.unmerged_tasks()?;
                let id = tasks::add(
                    workspace,
                    Order {
                        task,
                        ..Order::default()
                    },
                )
                .await?
                .id;
                self.record.task = Some((digest, id));
                self.save()?;
                id
            }
        };
        tasks::result_of(workspace, client, id).await
    }

    fn order(&self, brief: &Brief, purpose: Purpose) -> Result<NewTask> {
        let text = secrets::scrub(brief.text.fill(&self.values()).trim());
        let (first_line, rest) = text.split_once('\n').unwrap_or((&text, ""));
        let title = text::abridge(first_line, TITLE_BYTES);
        Ok(NewTask {
            body: if title == first_line {
                rest.trim()
            } else {
                &text
            }
            .into(),
            title,
            member: self.member(brief)?,
            purpose,
            wishes: Overrides {
                tier: brief.tier,
                ..Overrides::default()
            },
            own_checks: brief.checks.clone(),
            ..NewTask::default()
        })
    }

    /// Later steps build on these, though they are not in the user's files.
    fn unmerged_tasks(&self) -> Result<Vec<TaskId>> {
        let ids: Vec<_> = self
            .record
            .done
            .iter()
            .filter_map(|done| done.task)
            .collect();
        let tasks = self.workspace.ledger.get_all(&ids)?.into_iter();
        let open = tasks.filter(|task| {
            !task.purpose.is_read_only()
                && !matches!(task.state(), State::Merged | State::Discarded)
        });
        Ok(open.map(|task| task.id).collect())
    }
}
