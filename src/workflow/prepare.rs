//! All that is settled before the first step: where to start, the variables, and mistakes.

use super::Source;
use super::file::{Workflow, place};
use super::record::Record;
use super::run::{Options, Run};
use super::step::{Action, Step};
use crate::error::{Context, Error, Result};
use crate::ui;
use crate::workspace::Workspace;

impl<'w> Run<'w> {
    /// Finds what mistakes it can, and changes nothing.
    pub async fn prepare(
        workspace: &'w Workspace,
        (source, workflow): (&'w Source, &'w Workflow),
        variables: Vec<(String, String)>,
        options: Options,
    ) -> Result<Self> {
        let mut record = Record::default();
        if options.resume {
            record = Record::load(workspace, source)?.ok_or_else(|| {
                Error::new(format!(
                    "the workflow {} has no unfinished run",
                    source.name
                ))
                .hint("leave out --resume to start one")
            })?;
            record.require_same_start(workflow)?;
        }
        record.set_variables(workflow, variables)?;
        let run = Self {
            workspace,
            source,
            workflow,
            options,
            record,
            health: None,
        };
        run.check_steps().await?;
        Ok(run)
    }

    async fn check_steps(&self) -> Result<()> {
        for (step, number) in self
            .workflow
            .steps
            .iter()
            .zip(1..)
            .skip(self.record.done.len())
        {
            let checked = self.check(step).await.context(|| place(number, &step.id));
            checked.context(|| self.source.mistake())?;
        }
        Ok(())
    }

    async fn check(&self, step: &Step) -> Result<()> {
        if step.checkpoint || matches!(step.action, Action::Task { .. }) {
            self.workspace.repository.require_users_own()?;
        }
        let is_set = |name| self.record.variables.contains_key(name);
        match (&step.action, step.brief()) {
            (Action::Command(command), _) => command.require_valid_syntax().await,
            (_, Some(brief)) if brief.member.names().all(is_set) => self.member(brief).map(drop),
            _ => Ok(()),
        }
    }

    /// The variables that have neither a value nor a default.
    pub fn missing(&self) -> Vec<&'w str> {
        let is_blank = |name| {
            self.record
                .variables
                .get(name)
                .is_none_or(|it| it.trim().is_empty())
        };
        let required = self
            .workflow
            .variables
            .iter()
            .filter(|(_, it)| it.default.is_none());
        required
            .map(|(name, _)| name.as_str())
            .filter(|name| is_blank(*name))
            .collect()
    }

    /// Asks for the missing variables, if there is a terminal.
    pub async fn complete(&mut self) -> Result<()> {
        let missing = self.missing();
        for name in &missing {
            let about = &self.workflow.variables[*name].description;
            let about = if about.is_empty() {
                String::new()
            } else {
                format!(" ({about})")
            };
            let value = if ui::is_interactive() {
                ui::ask(&format!("{name}{about}:"))?
            } else {
                String::new()
            };
            if value.is_empty() {
                return Err(
                    Error::usage(format!("the variable `{name}`{about} has no value"))
                        .hint(format!("add --var {name}=VALUE")),
                );
            }
            self.record.variables.insert((*name).into(), value);
        }
        if missing.is_empty() {
            Ok(())
        } else {
            self.check_steps().await
        }
    }
}
