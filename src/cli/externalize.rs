use std::path::Path;

use serde_json::json;

use crate::error::Result;
use crate::share::{Plan, external};
use crate::team::Project;
use crate::ui;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The name of its folder there [default: the project folder's name]
    #[arg(long, value_name = "NAME")]
    key: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(here: &Path, args: &Args) -> Result<()> {
    let project = Project::find(here)?;
    let plan = external::externalize(&project, args.key.as_deref())?;
    finish_move(&project, plan, args.json)
}

/// Every file of the team changes, so they are not listed.
pub fn finish_move(project: &Project, plan: Plan, as_json: bool) -> Result<()> {
    let outcome = plan.apply()?;
    let (path, moved) = (project.team_dir()?, !outcome.changes.is_empty());
    if as_json {
        return ui::json(&json!({ "path": path, "moved": moved, "notes": outcome.notes }));
    }
    super::changes::print_notes(&outcome.notes);
    let when = if moved { "now" } else { "already" };
    ui::line(format_args!(
        "The team is {when} in {}",
        project.show(&path)
    ))
}
