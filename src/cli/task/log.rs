use std::time::Duration;

use crate::cli::common::parse_id;
use crate::error::Result;
use crate::task::TaskId;
use crate::ui;
use crate::workspace::Workspace;

const POLL: Duration = Duration::from_millis(150);

/// Print everything that a task has done, each tool call included; with --json, an object a line
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A number from `task list`
    #[arg(value_parser = parse_id)]
    id: TaskId,
    /// Go on printing until the task comes to rest
    #[arg(short, long)]
    follow: bool,
}

pub async fn run(workspace: &Workspace, args: &Args, json: bool) -> Result<()> {
    let mut seen = 0;
    loop {
        // Asked first, so that the last lines are printed too.
        let is_moving = workspace.requests().is_moving(args.id)?;
        for entry in workspace.ledger.log(args.id, seen)? {
            seen = entry.id;
            ui::line(if json {
                serde_json::to_string(&entry)?
            } else {
                entry.to_string()
            })?;
        }
        if !(args.follow && is_moving) {
            return Ok(());
        }
        tokio::time::sleep(POLL).await;
    }
}
