use indicatif::DecimalBytes;

use crate::actions::tasks;
use crate::error::Result;
use crate::sys::text;
use crate::ui;
use crate::workspace::Workspace;

/// Remove the branches, logs and checkouts of merged, done and discarded tasks
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Show what would go, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(workspace: &Workspace, args: &Args, json: bool) -> Result<()> {
    ui::busy("Looking through finished tasks");
    let report = tasks::clean(workspace, args.dry_run).await?;
    if json {
        return ui::json(&report);
    }
    if report.is_empty() {
        ui::note("There is nothing to clean.");
        return Ok(());
    }
    let gone = if args.dry_run {
        "would be removed"
    } else {
        "removed"
    };
    let rows = report.into_iter().map(|task| {
        let outcome = task
            .kept
            .map_or(gone.into(), |reason| format!("kept: {reason}"));
        [
            task.id.to_string(),
            text::abridge(&task.title, 40),
            DecimalBytes(task.bytes).to_string(),
            outcome,
        ]
    });
    ui::table(["id", "title", "size", "outcome"], rows)
}
