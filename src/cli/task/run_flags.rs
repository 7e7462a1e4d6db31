//! Having tasks worked, here or in the background: the flags and steps that several commands share.

use std::num::NonZeroUsize;

use super::list::ListedTask;
use crate::actions::tasks;
use crate::error::{Error, Result};
use crate::runner::{self, RunnerClient};
use crate::sys::text;
use crate::task::{Task, TaskId};
use crate::ui;
use crate::workspace::{RunOptions, Workspace};

#[derive(Debug, clap::Args)]
pub struct RunFlags {
    /// Work in the background, where closing the terminal does not stop it
    #[arg(long)]
    pub detach: bool,
    /// How many tasks to work at once [default: `jobs` in squad.toml]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Let agents and checks run commands with all your rights
    #[arg(long, visible_alias = "yolo")]
    no_sandbox: bool,
}

/// For a command that queues a task, and may go on to work it.
#[derive(Debug, clap::Args)]
pub struct QueueFlags {
    /// Work it now
    #[arg(long)]
    run: bool,
    #[command(flatten)]
    flags: RunFlags,
}

impl RunFlags {
    pub fn options(&self) -> RunOptions {
        RunOptions {
            jobs: self.jobs.map(NonZeroUsize::get),
            no_sandbox: self.no_sandbox,
            ..RunOptions::default()
        }
    }

    /// Returns the tasks as they stand afterwards.
    pub async fn work(&self, workspace: &Workspace, ids: &[TaskId]) -> Result<Vec<Task>> {
        if !self.detach {
            return work_here(workspace, ids, self.options()).await;
        }
        runner::detach(workspace, ids, &self.options()).await?;
        ui::note(
            "Working in the background; `squad-oc monitor` or `squad-oc task log ID -f` follows it.",
        );
        workspace.ledger.get_all(ids)
    }

    pub fn require_results(&self, tasks: &[Task]) -> Result<()> {
        let unfinished: Vec<_> = tasks.iter().filter(|task| !task.has_result()).collect();
        let Some(first) = unfinished.first().filter(|_| !self.detach) else {
            return Ok(());
        };
        let all = text::count(tasks.len(), "task");
        let message = format!("{} of {all} did not get to ready", unfinished.len());
        let hint = format!("`squad-oc task show {}` says why, and what to do", first.id);
        Err(Error::new(message).hint(hint))
    }
}

impl QueueFlags {
    pub fn is_wanted(&self) -> bool {
        self.run || self.flags.detach
    }

    /// Call before changing anything.
    pub fn validate(&self) -> Result<()> {
        if !self.is_wanted() && (self.flags.jobs.is_some() || self.flags.no_sandbox) {
            let error = Error::usage("--jobs and --no-sandbox are about working the task");
            return Err(error.hint("add --run or --detach"));
        }
        Ok(())
    }

    /// Works the task and those that wait for it, if that was asked for.
    pub async fn go_on(&self, workspace: &Workspace, id: TaskId, json: bool) -> Result<()> {
        let mut worked = Vec::new();
        if self.is_wanted() {
            let ids = tasks::with_dependents(workspace, id)?;
            worked = self.flags.work(workspace, &ids).await?;
        }
        let task = workspace.ledger.get(id)?;
        let printed = match &task {
            task if json => ui::json(&ListedTask::of(task)),
            task if task.purpose.is_read_only() && task.has_result() => ui::line(&task.summary),
            _ => Ok(()),
        };
        self.flags.require_results(&worked).and(printed)
    }

    /// Like [`Self::go_on`], for a task that was just answered or retried.
    pub async fn resume(&self, workspace: &Workspace, task: &Task, json: bool) -> Result<()> {
        if !self.is_wanted() {
            let advice = if task.has_result() || task.awaited_window().is_some() {
                ""
            } else {
                "; `squad-oc task run` works it"
            };
            ui::note(format!("Task {} is {}{advice}.", task.id, task.state()));
        }
        self.go_on(workspace, task.id, json).await
    }
}

pub async fn work_here(
    workspace: &Workspace,
    ids: &[TaskId],
    options: RunOptions,
) -> Result<Vec<Task>> {
    tasks::prune(workspace).await?;
    let client = RunnerClient::new(workspace, options)?;
    let work = async {
        ids.iter().try_for_each(|id| client.request(*id))?;
        client.settled().await
    };
    tasks::run_with_progress(&client, work).await?;
    workspace.ledger.get_all(ids)
}
