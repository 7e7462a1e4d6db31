use std::path::Path;

use serde_json::json;

use crate::error::Result;
use crate::team::{Project, memory};
use crate::ui;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Also tidy each member's knowledge and history
    #[arg(long)]
    deep: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(here: &Path, args: &Args) -> Result<()> {
    let project = Project::find(here)?;
    let mut changes = project.begin_changes()?;
    let today = jiff::Timestamp::now()
        .to_zoned_datetime(jiff::tz::TimeZone::UTC)
        .date();
    let nap = memory::nap(&mut changes, &project.team_dir()?, today, args.deep)?;
    if !args.dry_run {
        changes.apply()?;
    }
    for path in &nap.unclosed {
        ui::warn(format_args!(
            "{path} stays in the inbox: close the code block or comment in it"
        ));
    }
    if args.json {
        let mut report = json!(nap);
        report["dryRun"] = args.dry_run.into();
        return ui::json(&report);
    }
    let (archived, trimmed, dry) = (nap.archived > 0, nap.trimmed, args.dry_run);
    ui::line(format_args!(
        "nap: archived={archived} trimmed={trimmed} dry={dry}"
    ))?;
    if !changes.is_empty() {
        let (files, entries) = (nap.folded, nap.archived);
        ui::line(format_args!(
            "inbox files folded in: {files}; entries archived: {entries}"
        ))?;
    }
    Ok(())
}
