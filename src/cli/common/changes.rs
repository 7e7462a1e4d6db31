//! Applying and reporting changes to the team's files.

use serde_json::{Value, json};

use crate::error::Result;
use crate::scaffold::Outcome;
use crate::share::Plan;
use crate::team::Project;
use crate::ui;

/// Prints `headline` and the files, or all of it as JSON.
pub fn report(outcome: &Outcome, headline: &str, as_json: bool) -> Result<()> {
    let changes = outcome.changes.iter();
    if as_json {
        let files = changes.map(
            |change| json!({ "path": change.name, "change": change.verb(), "diff": change.diff() }),
        );
        return ui::json(&json!({
            "summary": headline,
            "files": Value::from_iter(files),
            "notes": outcome.notes,
            "conflicts": outcome.conflicts,
        }));
    }
    print_notes(&outcome.notes);
    let files = changes.map(|change| format!("  {} {}\n", change.verb(), change.name));
    ui::write(&format!("{headline}\n{}", files.collect::<String>()))
}

/// Applies and reports. An agent's file that conflicts with a hand edit is only a warning.
pub fn apply(outcome: &Outcome, headline: &str, as_json: bool) -> Result<()> {
    outcome.changes.apply()?;
    outcome.require_no_conflict().unwrap_or_else(ui::warn);
    report(outcome, headline, as_json)
}

pub fn print_notes(notes: &[String]) {
    for note in notes {
        ui::note(format_args!("note: {note}"));
    }
}

/// Moves the team into or out of the repository. Every file changes, so none is listed.
pub fn apply_move(project: &Project, plan: Plan, as_json: bool) -> Result<()> {
    let outcome = plan.apply()?;
    let (path, moved) = (project.team_dir()?, !outcome.changes.is_empty());
    if as_json {
        return ui::json(&json!({ "path": path, "moved": moved, "notes": outcome.notes }));
    }
    print_notes(&outcome.notes);
    let when = if moved { "now" } else { "already" };
    ui::line(format!("The team is {when} in {}", project.show(&path)))
}

/// Like [`report`], after the diff.
pub fn report_with_diff(outcome: &Outcome, headline: &str, as_json: bool) -> Result<()> {
    if !as_json {
        ui::write(&outcome.diff())?;
    }
    report(outcome, headline, as_json)
}
