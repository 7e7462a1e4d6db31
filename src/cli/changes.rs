//! Applying and reporting what `init`, `cast`, `recast` and `upgrade` have staged.

use serde_json::{Value, json};

use crate::error::Result;
use crate::scaffold::Outcome;
use crate::ui;

/// Prints `headline` and the files, or all of it as JSON.
pub fn report(outcome: &Outcome, headline: &str, as_json: bool) -> Result<()> {
    let changes = outcome.changes.iter();
    if as_json {
        let files = changes.map(
            |change| json!({ "path": change.name, "change": change.verb(), "diff": change.diff() }),
        );
        ui::json(&json!({
            "summary": headline,
            "files": Value::from_iter(files),
            "notes": outcome.notes,
            "conflicts": outcome.conflicts,
        }))?;
    } else {
        print_notes(&outcome.notes);
        let files: String = changes
            .map(|change| format!("  {} {}\n", change.verb(), change.name))
            .collect();
        ui::write(&format!("{headline}\n{files}"))?;
    }
    Ok(())
}

/// For a command whose own job is done even if a hand edit keeps some agent as it was.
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
