//! Where a run stands, before or after it.

use std::path::Path;

use serde::Serialize;

use super::run::Run;
use super::step::{Action, Step};
use super::template::Values;
use crate::report::git_health::Health;
use crate::sys::secrets;
use crate::task::TaskId;

#[derive(Serialize)]
pub struct Report<'a> {
    pub workflow: &'a str,
    pub variables: &'a Values,
    pub steps: Vec<Row<'a>>,
    /// The branch that holds the checkpoints.
    pub branch: Option<&'a str>,
    pub health: Option<&'a Health>,
    pub error: Option<String>,
}

#[derive(Serialize)]
pub struct Row<'a> {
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
    pub fn report(&self) -> Report<'_> {
        let (record, values) = (&self.record, self.values());
        let rows = self.workflow.steps.iter().enumerate().map(|(index, step)| {
            let done = record.done.get(index);
            let open_task = record.task.as_ref().filter(|_| index == record.done.len());
            Row {
                id: &step.id,
                kind: step.kind(),
                does: describe(step, &values),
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
        Report {
            workflow: &self.source.name,
            variables: &record.variables,
            steps: rows.collect(),
            branch: record
                .trail
                .as_ref()
                .and_then(|trail| trail.branch.as_deref()),
            health: self.health.as_ref(),
            error: None,
        }
    }

    pub(super) fn describe(&self, step: &Step) -> String {
        describe(step, &self.values())
    }
}

fn describe(step: &Step, values: &Values) -> String {
    let text = match &step.action {
        Action::Command(command) => command.show(values),
        Action::Prompt { brief, .. } | Action::Task { brief, .. } => {
            let checks = brief.checks.iter().map(|check| format!("\nCheck: {check}"));
            brief.text.fill(values) + &checks.collect::<String>()
        }
    };
    secrets::scrub(&text)
}
