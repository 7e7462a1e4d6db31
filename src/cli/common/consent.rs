//! Showing what someone else's files would change, and asking before anything in them can run.

use super::changes;
use crate::error::{Error, Result};
use crate::share::Plan;
use crate::ui;

#[derive(Debug, Default, clap::Args)]
pub struct Flags {
    /// Accept plugins, MCP servers and commands that will run by themselves
    #[arg(long, short)]
    yes: bool,
    /// Show the changes, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn carry_out(plan: Plan, headline: &str, flags: &Flags) -> Result<()> {
    if !plan.hazards.is_empty() {
        ui::note("This would run, or send data, by itself:");
        for hazard in &plan.hazards {
            ui::note(format_args!(
                "  {}: {}",
                hazard.path.escape_debug(),
                hazard.detail
            ));
        }
        if !flags.yes && !flags.dry_run {
            ask()?;
        }
    }
    if !flags.dry_run {
        return apply(plan, headline, flags.json);
    }
    show(plan, None, flags.json)
}

/// Prints the diff. With no `headline` for what was done, it is a dry run.
pub fn show(plan: Plan, headline: Option<&str>, as_json: bool) -> Result<()> {
    let (outcome, headline) = match headline {
        None => (plan.preview(), "Dry run: nothing was written"),
        Some(_) if plan.changes.is_empty() => (plan.preview(), "Nothing to change"),
        Some(headline) => (plan.apply()?, headline),
    };
    if !as_json {
        ui::write(&outcome.diff())?;
    }
    changes::report(&outcome, headline, as_json)
}

/// For a plan that brings nothing from outside.
pub fn apply(plan: Plan, headline: &str, as_json: bool) -> Result<()> {
    let outcome = plan.apply()?;
    let is_done = outcome.changes.is_empty();
    changes::report(
        &outcome,
        if is_done {
            "Nothing to change"
        } else {
            headline
        },
        as_json,
    )
}

fn ask() -> Result<()> {
    if ui::confirm("Allow it?")? {
        return Ok(());
    }
    Err(Error::new("nothing was changed, since that needs your yes")
        .hint("read it all with --dry-run, then add --yes if you trust it"))
}
