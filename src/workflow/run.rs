//! One run of a workflow. Each step is recorded as it finishes, before anything else is done.

use super::checkpoint::Trail;
use super::command::Command;
use super::file::{Workflow, place};
use super::record::{self, Done, Record};
use super::step::{Action, Step};
use super::template::Values;
use super::{MAX_VALUE_BYTES, Source, health};
use crate::actions::tasks;
use crate::error::{Context, Error, Kind, Result};
use crate::report::git_health::{self, Health};
use crate::runner::RunnerClient;
use crate::sys::text;
use crate::ui;
use crate::workspace::Workspace;

#[derive(Debug, Default)]
pub struct Options {
    pub resume: bool,
    /// Every confirmation is given beforehand.
    pub yes: bool,
    pub no_sandbox: bool,
    /// The steps' output goes to stderr, since stdout is for a report.
    pub keep_stdout: bool,
}

pub struct Run<'w> {
    pub(super) workspace: &'w Workspace,
    pub(super) source: &'w Source,
    pub(super) workflow: &'w Workflow,
    pub(super) options: Options,
    pub(super) record: Record,
    pub(super) health: Option<Health>,
}

impl Run<'_> {
    pub async fn carry_out(&mut self) -> Result<()> {
        let workspace = self.workspace;
        let options = crate::workspace::RunOptions {
            no_sandbox: self.options.no_sandbox,
            ..Default::default()
        };
        let client = RunnerClient::new(workspace, options)?;
        // A file of the team's may stand in for a shipped workflow.
        ui::note(format_args!("Running {}", self.source.argument()));
        self.begin().await?;
        let mut outcome = tasks::run_with_progress(&client, self.steps(&client)).await;
        if outcome.is_err() {
            // What a failed or interrupted command has changed is the workflow's too.
            if let Err(error) = self.end_command().await {
                ui::warn(error);
            }
        } else {
            outcome = self.end().await;
        }
        outcome.map_err(|mut error| {
            let resume = format!(
                "`squad-oc workflow run {} --resume` goes on from there",
                self.source.argument()
            );
            let own = error
                .hint
                .take()
                .filter(|hint| !hint.contains("run the same command"));
            error.kind = Kind::Failure;
            error.hint(own.map_or(resume.clone(), |hint| format!("{hint}; {resume}")))
        })
    }

    async fn begin(&mut self) -> Result<()> {
        let (workspace, record) = (self.workspace, &mut self.record);
        if !self.options.resume {
            record.old_problems = health::problems(workspace).await?;
            if Record::load(workspace, self.source)?.is_some() {
                ui::note("Starting again; the earlier run, which did not finish, is given up.");
            }
        }
        if record.trail.is_none() && self.workflow.steps.iter().any(|step| step.checkpoint) {
            let key = record::key(workspace, Some(self.source));
            record.trail = Some(Trail::begin(&workspace.repository, &key).await?);
        }
        if record
            .trail
            .as_mut()
            .and_then(|trail| trail.before_command.take())
            .is_some()
        {
            ui::warn(
                "the run was killed in a command; what that had changed counts as yours, and is in no checkpoint",
            );
        }
        self.save()
    }

    async fn steps(&mut self, client: &RunnerClient<'_>) -> Result<()> {
        let steps = &self.workflow.steps;
        for (index, step) in steps.iter().enumerate() {
            let heading = format!("[{}/{}] {}", index + 1, steps.len(), step.id);
            let failed = || format!("the workflow stopped at {}", place(index + 1, &step.id));
            if index < self.record.done.len() {
                ui::note(format_args!("{heading}: finished earlier"));
            } else {
                let does = text::abridge(&text::one_line(&self.describe(step)), 120);
                ui::note(format_args!("{heading}: {does}"));
                let done = self.perform(client, step).await.context(failed)?;
                self.record.task = None;
                self.record.done.push(Done {
                    digest: step.digest.clone(),
                    ..done
                });
                self.save()?;
            }
            if !self.record.done[index].is_filed {
                self.file(index, step).await.context(failed)?;
            }
        }
        Ok(())
    }

    async fn perform(&mut self, client: &RunnerClient<'_>, step: &Step) -> Result<Done> {
        let values = self.values();
        if let Some(name) = step
            .names()
            .into_iter()
            .find(|name| !values.contains_key(*name))
        {
            return Err(Error::new(format!(
                "`{name}` printed over {} KiB, which is too much for a value",
                MAX_VALUE_BYTES >> 10
            ))
            .hint("have it write to a file, and name that file here"));
        }
        if step.destructive {
            self.confirm(format!("this step is destructive: {}", self.describe(step)))
                .await?;
        }
        match &step.action {
            Action::Command(command) => self.command(command, &values).await,
            Action::Prompt { brief, is_plan } => self.prompt(client, brief, *is_plan).await,
            Action::Task { brief, merge } => self.task(client, brief, *merge).await,
        }
    }

    async fn command(&mut self, command: &Command, values: &Values) -> Result<Done> {
        let workspace = self.workspace;
        command.require_no_option(&self.outputs())?;
        if let Some(trail) = &mut self.record.trail {
            trail.before_command = Some(workspace.repository.snapshot().await?);
            self.save()?;
        }
        let (folder, limit) = (&workspace.project.root, workspace.settings.limits.step());
        let output = command
            .run(values, folder, limit, |lines| self.echo(lines))
            .await?;
        Ok(Done {
            output,
            ..Done::default()
        })
    }

    pub(super) async fn end_command(&mut self) -> Result<()> {
        if let Some(trail) = &mut self.record.trail {
            trail.end_command(&self.workspace.repository).await?;
        }
        self.save()
    }

    async fn end(&mut self) -> Result<()> {
        let git = &self.workspace.repository;
        if git.require_users_own().is_ok() {
            self.health = Some(git_health::examine(git, &[]).await?);
        }
        let mut problems = health::problems(self.workspace).await?;
        problems.retain(|problem| !self.record.old_problems.contains(problem));
        if !problems.is_empty() {
            let error = Error::new(problems.join("; ")).hint("put that right");
            return Err(error.context("every step finished, but the health check failed"));
        }
        if let Some(trail) = &self.record.trail {
            trail.end(git).await?;
        }
        Record::store(None, self.workspace, self.source)
    }

    pub(super) async fn confirm(&self, what: String) -> Result<()> {
        if self.options.yes {
            return Ok(());
        }
        if !ui::is_interactive() {
            return Err(Error::new(what).hint("there is no terminal to ask at, so it needs --yes"));
        }
        ui::warn(&what);
        match ui::confirm_async("Go ahead?").await? {
            true => Ok(()),
            false => Err(Error::new("you said no")),
        }
    }

    pub(super) fn echo(&self, lines: &str) {
        if self.options.keep_stdout {
            ui::note(lines.trim_end());
        } else {
            // A reader that has gone is no reason to leave the work half done.
            let _ = ui::write(lines)
                .and_then(|()| ui::write(if lines.ends_with('\n') { "" } else { "\n" }));
        }
    }

    fn outputs(&self) -> Values {
        let finished = self.workflow.steps.iter().zip(&self.record.done);
        finished
            .filter_map(|(step, done)| Some((step.id.clone(), done.output.clone()?)))
            .collect()
    }

    pub(super) fn values(&self) -> Values {
        self.record
            .variables
            .clone()
            .into_iter()
            .chain(self.outputs())
            .collect()
    }

    pub(super) fn save(&self) -> Result<()> {
        Record::store(Some(&self.record), self.workspace, self.source)
    }
}
