//! Preparing a run: finding where to start, setting the variables, and checking the steps.

use super::catalog::Source;
use super::file::{Workflow, step_label};
use super::run::{Options, Run};
use super::saved_run::SavedRun;
use super::step::{Action, Step};
use crate::error::{Context, Error, Result};
use crate::ui;
use crate::workspace::Workspace;

impl<'w> Run<'w> {
    /// Fails on any mistake that can be found without running a step. Changes nothing.
    pub async fn prepare(
        workspace: &'w Workspace,
        source: &'w Source,
        workflow: &'w Workflow,
        variables: Vec<(String, String)>,
        options: Options,
    ) -> Result<Self> {
        let mut saved = SavedRun::default();
        if options.resume {
            saved = SavedRun::load(workspace, source)?.ok_or_else(|| {
                let message = format!("the workflow {} has no unfinished run", source.name);
                Error::new(message).hint("leave out --resume to start one")
            })?;
            saved.require_same_start(workflow)?;
        }
        saved.set_variables(workflow, variables)?;
        let run = Self {
            workspace,
            source,
            workflow,
            options,
            saved,
            health: None,
        };
        run.check_steps().await?;
        Ok(run)
    }

    async fn check_steps(&self) -> Result<()> {
        let steps = self.workflow.steps.iter().zip(1..);
        for (step, number) in steps.skip(self.saved.done.len()) {
            let label = || step_label(number, &step.id);
            let checked = self.check(step).await.context(label);
            checked.context(|| self.source.mistake_message())?;
        }
        Ok(())
    }

    async fn check(&self, step: &Step) -> Result<()> {
        if step.checkpoint || matches!(step.action, Action::Task { .. }) {
            self.workspace.repository.require_users_own()?;
        }
        let is_set = |name| self.saved.variables.contains_key(name);
        match (&step.action, step.request()) {
            (Action::Command(command), _) => command.require_valid_syntax().await,
            (_, Some(request)) if request.member.names().all(is_set) => {
                self.member(request).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// The variables that have neither a value nor a default.
    pub fn missing_variables(&self) -> Vec<&'w str> {
        let mut missing = Vec::new();
        for (name, variable) in &self.workflow.variables {
            let value = self.saved.variables.get(name);
            if variable.default.is_none() && value.is_none_or(|it| it.trim().is_empty()) {
                missing.push(name.as_str());
            }
        }
        missing
    }

    /// Asks for the missing variables, if there is a terminal.
    pub async fn ask_for_missing_variables(&mut self) -> Result<()> {
        let missing = self.missing_variables();
        for name in &missing {
            let about = &self.workflow.variables[*name].description;
            let about = match about.as_str() {
                "" => String::new(),
                about => format!(" ({about})"),
            };
            let ask = || ui::ask(&format!("{name}{about}:"));
            let value = ui::is_interactive().then(ask).transpose()?;
            let Some(value) = value.filter(|value| !value.is_empty()) else {
                let message = format!("the variable `{name}`{about} has no value");
                return Err(Error::usage(message).hint(format!("add --var {name}=VALUE")));
            };
            self.saved.variables.insert((*name).into(), value);
        }
        if missing.is_empty() {
            Ok(())
        } else {
            self.check_steps().await
        }
    }
}
