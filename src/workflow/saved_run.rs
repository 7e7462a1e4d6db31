//! What the ledger keeps of a workflow's latest run, from which it can be resumed.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::catalog::Source;
use super::checkpoint::Checkpoints;
use super::file::{DATE, Workflow, step_label};
use super::template::Values;
use crate::error::{Error, Result};
use crate::ledger::{Key, Note};
use crate::sys::ids;
use crate::sys::lock::Lock;
use crate::task::TaskId;
use crate::workspace::Workspace;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SavedRun {
    pub variables: Values,
    /// The finished steps, which are the workflow's first ones.
    pub done: Vec<FinishedStep>,
    /// The task of the unfinished step: a digest of what it was asked, and its id.
    pub task: Option<(String, TaskId)>,
    #[serde(rename = "trail")]
    pub checkpoints: Option<Checkpoints>,
    /// What the health check would have found before the first step.
    pub old_problems: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct FinishedStep {
    pub digest: String,
    /// `None` if it was too long to keep.
    pub output: Option<String>,
    pub task: Option<TaskId>,
    pub notes: Option<PathBuf>,
    pub checkpoint: Option<String>,
    /// Its notes have been saved and its checkpoint made.
    #[serde(rename = "is_filed")]
    pub is_wrapped_up: bool,
}

/// Worktrees share a ledger but not their runs, so the project's folder is part of the key.
/// The key is stored, and depends on the names in [`Source`]'s `Debug` output.
pub fn key(workspace: &Workspace, source: Option<&Source>) -> String {
    ids::digest(format!("{:?} {source:?}", workspace.project.root), 16)
}

fn latest_note(workspace: &Workspace) -> Note<Source> {
    Note::new(Key::Workflow(key(workspace, None)))
}

/// Its value is `None` once the run has finished.
fn run_note(workspace: &Workspace, source: &Source) -> Note<Option<SavedRun>> {
    Note::new(Key::Workflow(key(workspace, Some(source))))
}

/// The workflow that was started last.
pub fn latest(workspace: &Workspace) -> Result<Option<Source>> {
    workspace.ledger.note(&latest_note(workspace))
}

/// Held for as long as the workflow runs.
pub fn lock(workspace: &Workspace, source: &Source) -> Result<Lock> {
    let name = format!("workflows/{}.lock", key(workspace, Some(source)));
    let lock = Lock::try_acquire(&workspace.state_dir.join(name))?.ok_or_else(|| {
        Error::new(format!("the workflow {} is running already", source.name))
            .hint("wait for it to end")
    })?;
    workspace.ledger.set_note(&latest_note(workspace), source)?;
    Ok(lock)
}

impl SavedRun {
    /// `None` unless the workflow has a run that did not finish.
    pub fn load(workspace: &Workspace, source: &Source) -> Result<Option<Self>> {
        let note = run_note(workspace, source);
        Ok(workspace.ledger.note(&note)?.flatten())
    }

    /// `None` ends the run.
    pub fn store(saved: Option<&Self>, workspace: &Workspace, source: &Source) -> Result<()> {
        workspace
            .ledger
            .set_note(&run_note(workspace, source), &saved.cloned())
    }

    /// Fails if a finished step has changed. Later steps may have been edited, added or removed.
    pub fn require_same_start(&self, workflow: &Workflow) -> Result<()> {
        for (at, done) in self.done.iter().enumerate() {
            if workflow.steps.get(at).map(|step| &step.digest) != Some(&done.digest) {
                let why = format!(
                    "step {} has been changed or moved since it finished",
                    at + 1
                );
                let hint = "put it back, or leave out --resume to start again";
                return Err(Error::new(why).hint(hint));
            }
        }
        Ok(())
    }

    /// Takes the given values, and defaults for the variables that still have none.
    pub fn set_variables(
        &mut self,
        workflow: &Workflow,
        given: Vec<(String, String)>,
    ) -> Result<()> {
        for (name, value) in given {
            if !workflow.variables.contains_key(&name) {
                let names: Vec<_> = workflow.variables.keys().map(String::as_str).collect();
                let hint = match names[..] {
                    [] => "it has none".into(),
                    _ => format!("it has {}", names.join(", ")),
                };
                let message = format!("the workflow has no variable `{name}`");
                return Err(Error::usage(message).hint(hint));
            }
            let mut finished = workflow.steps[..self.done.len()].iter().zip(1..);
            if self.variables.get(&name) != Some(&value)
                && let Some((step, number)) =
                    finished.find(|(step, _)| step.names().contains(&name.as_str()))
            {
                let label = step_label(number, &step.id);
                let message = format!("{label} has finished with another `{name}`");
                return Err(Error::usage(message).hint("leave out that --var, or --resume"));
            }
            self.variables.insert(name, value);
        }
        for (name, variable) in &workflow.variables {
            if let Some(default) = &variable.default {
                self.variables
                    .entry(name.clone())
                    .or_insert_with(|| default.clone());
            }
        }
        if !workflow.variables.contains_key(DATE) {
            let today = || jiff::ZonedDateTime::now().date().to_string();
            self.variables.entry(DATE.into()).or_insert_with(today);
        }
        Ok(())
    }
}
