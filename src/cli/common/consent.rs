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

/// Applies `plan`, after asking if anything in it could run by itself.
pub fn confirm_and_apply(plan: Plan, headline: &str, flags: &Flags) -> Result<()> {
    if !plan.hazards.is_empty() {
        ui::note("This would run, or send data, by itself:");
        for hazard in &plan.hazards {
            let path = hazard.path.escape_debug();
            ui::note(format_args!("  {path}: {}", hazard.detail));
        }
        if !flags.yes && !flags.dry_run && !ui::confirm("Allow it?")? {
            let error = Error::new("nothing was changed, since you have not approved it");
            return Err(error.hint("read it all with --dry-run, then add --yes if you trust it"));
        }
    }
    if !flags.dry_run {
        return apply(plan, headline, flags.json);
    }
    show(plan, None, flags.json)
}

/// Applies `plan` and prints its diff. Without a `headline`, it is a dry run.
pub fn show(plan: Plan, headline: Option<&str>, as_json: bool) -> Result<()> {
    let (outcome, headline) = match headline {
        None => (plan.preview(), "Dry run: nothing was written"),
        Some(_) if plan.changes.is_empty() => (plan.preview(), "Nothing to change"),
        Some(headline) => (plan.apply()?, headline),
    };
    changes::report_with_diff(&outcome, headline, as_json)
}

/// Applies without asking. Only for a plan that brings no files from outside.
pub fn apply(plan: Plan, headline: &str, as_json: bool) -> Result<()> {
    let outcome = plan.apply()?;
    let headline = if outcome.changes.is_empty() {
        "Nothing to change"
    } else {
        headline
    };
    changes::report(&outcome, headline, as_json)
}
