//! Applying and reporting what `init`, `cast`, `recast` and `upgrade` have staged.

use serde_json::{Value, json};

use crate::error::Result;
use crate::scaffold::Outcome;
use crate::ui;

/// Prints `headline` and the files, or all of it as JSON. Fails if a hand edit blocked any part.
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
        outcome
            .notes
            .iter()
            .for_each(|note| ui::note(format_args!("note: {note}")));
        let files: String = changes
            .map(|change| format!("  {} {}\n", change.verb(), change.name))
            .collect();
        ui::write(&format!("{headline}\n{files}"))?;
    }
    outcome.require_no_conflict()
}

pub fn apply(outcome: &Outcome, headline: &str, as_json: bool) -> Result<()> {
    outcome.changes.apply()?;
    report(outcome, headline, as_json)
}
