use std::path::Path;

use super::common::changes;
use crate::error::Result;
use crate::scaffold;
use crate::team::Project;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Write nothing; show the difference and exit 1 if there is one
    #[arg(long)]
    check: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(here: &Path, args: &Args) -> Result<()> {
    let outcome = scaffold::recast(&Project::find(here)?)?;
    let headline = match (outcome.changes.is_empty(), args.check) {
        (true, _) => "No agent has changed",
        (false, true) => "A recast would change:",
        (false, false) => "Recast the agents",
    };
    if !args.check {
        outcome.changes.apply()?;
        changes::report(&outcome, headline, args.json)?;
        return outcome.require_no_conflict();
    }
    changes::report_with_diff(&outcome, headline, args.json)?;
    outcome.require_no_change()
}
