//! What follows a finished step. It can be repeated, so a failure here never repeats the step.

use std::path::PathBuf;

use super::record::Done;
use super::run::Run;
use super::step::Step;
use crate::error::Result;
use crate::sys::{secrets, text};
use crate::ui;

impl Run<'_> {
    /// Saves a finished step's notes and makes its checkpoint.
    pub(super) async fn file(&mut self, index: usize, step: &Step) -> Result<()> {
        self.end_command().await?;
        let mut done = self.record.done[index].clone();
        if let Some(topic) = &step.notes {
            let too_long = "(The output was too long to keep.)";
            done.notes = Some(self.save_notes(topic, done.output.as_deref().unwrap_or(too_long))?);
        }
        if let Some(trail) = self.record.trail.as_mut().filter(|_| step.checkpoint) {
            done.checkpoint = trail
                .commit(&self.workspace.repository, &self.source.name, &step.id)
                .await?;
            ui::note(match done.checkpoint.as_ref().zip(trail.branch.as_ref()) {
                Some((commit, branch)) => {
                    format!("Checkpoint {} is on {branch}", text::head(commit, 8))
                }
                None => "No checkpoint: the workflow has no new change".into(),
            });
        }
        self.record.done[index] = Done {
            is_filed: true,
            ..done
        };
        self.save()
    }

    /// Never over other notes of the same day and topic.
    fn save_notes(&self, topic: &str, output: &str) -> Result<PathBuf> {
        let project = &self.workspace.project;
        let (folder, mut changes) = (project.team_dir()?, project.begin_changes()?);
        let (date, content) = (
            jiff::ZonedDateTime::now().date(),
            secrets::scrub(output) + "\n",
        );
        let (mut name, mut number) = (format!("comms/{date}-{topic}.md"), 1);
        while changes
            .read(&folder, &name)?
            .is_some_and(|old| old != content.as_bytes())
        {
            number += 1;
            name = format!("comms/{date}-{topic}-{number}.md");
        }
        changes.write(&folder, &name, content)?;
        changes.apply()?;
        let shown = project.show(&folder.join(name));
        ui::note(format_args!("Notes are in {shown}"));
        Ok(shown.into())
    }
}
