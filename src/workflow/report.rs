//! Where a run stands, before or after it.

use std::path::Path;

use serde::Serialize;

use super::run::Run;
use super::step::Action;
use super::template::Values;
use crate::report::git_health::Health;
use crate::task::TaskId;

#[derive(Serialize)]
pub struct RunReport<'a> {
    pub workflow: &'a str,
    pub variables: &'a Values,
    pub steps: Vec<StepReport<'a>>,
    /// The branch that holds the checkpoints.
    pub branch: Option<&'a str>,
    pub health: Option<&'a Health>,
    pub error: Option<String>,
}

#[derive(Serialize)]
pub struct StepReport<'a> {
    pub id: &'a str,
    pub kind: &'static str,
    pub does: String,
    pub destructive: bool,
    pub merges: bool,
    pub makes_checkpoint: bool,
    pub finished: bool,
    pub output: Option<&'a str>,
    pub task: Option<TaskId>,
    pub notes: Option<&'a Path>,
    pub checkpoint: Option<&'a str>,
}

impl Run<'_> {
    pub fn report(&self) -> RunReport<'_> {
        let (saved, values) = (&self.saved, self.values());
        let rows = self.workflow.steps.iter().enumerate().map(|(index, step)| {
            let done = saved.done.get(index);
            let open_task = saved.task.as_ref().filter(|_| index == saved.done.len());
            StepReport {
                id: &step.id,
                kind: (&step.action).into(),
                does: step.describe(&values),
                destructive: step.destructive,
                merges: matches!(step.action, Action::Task { merge: true, .. }),
                makes_checkpoint: step.checkpoint,
                finished: done.is_some(),
                output: done.and_then(|done| done.output.as_deref()),
                task: done.map_or(open_task.map(|(_, id)| *id), |done| done.task),
                notes: done.and_then(|done| done.notes.as_deref()),
                checkpoint: done.and_then(|done| done.checkpoint.as_deref()),
            }
        });
        RunReport {
            workflow: &self.source.name,
            variables: &saved.variables,
            steps: rows.collect(),
            branch: saved
                .checkpoints
                .as_ref()
                .and_then(|it| it.branch.as_deref()),
            health: self.health.as_ref(),
            error: None,
        }
    }
}
