use std::path::Path;

use super::changes;
use crate::error::Result;
use crate::scaffold::{self, OnClash};
use crate::team::Project;
use crate::ui;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Show the difference and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Take the templates as they are, saving each edited file as a .bak
    #[arg(long)]
    force: bool,
    /// Where an edit clashes with a template, keep the edit and stop reporting it
    #[arg(long, conflicts_with = "force")]
    keep_edits: bool,
    /// Upgrade your personal team in ~/.squad-oc/global
    #[arg(long)]
    global: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(here: &Path, args: &Args) -> Result<()> {
    let project = if args.global {
        scaffold::global_project()?
    } else {
        Project::find(here)?
    };
    let on_clash = match (args.force, args.keep_edits) {
        (true, _) => OnClash::Replace,
        (_, true) => OnClash::Keep,
        _ => OnClash::Report,
    };
    let outcome = scaffold::upgrade(&project, on_clash)?;
    let headline = match (outcome.changes.is_empty(), args.dry_run) {
        (true, _) => "No file has changed",
        (false, true) => "An upgrade would change:",
        (false, false) => "Upgraded the team's OpenCode files",
    };
    if !args.dry_run {
        outcome.changes.apply()?;
    }
    if !args.json {
        ui::write(&outcome.diff())?;
    }
    changes::report(&outcome, headline, args.json)?;
    outcome.require_no_conflict()
}
