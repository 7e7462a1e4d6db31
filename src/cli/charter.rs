use std::path::Path;

use crate::error::Result;
use crate::standalone::charter;
use crate::team::{Project, names};
use crate::ui;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A member's name or id
    member: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(here: &Path, args: &Args) -> Result<()> {
    let member = args
        .member
        .as_deref()
        .filter(|name| !name.eq_ignore_ascii_case(names::COORDINATOR));
    let briefing = charter::briefing(&Project::find(here)?, member)?;
    if args.json {
        return ui::json(&briefing);
    }
    let mut text = format!("The team's folder is {}\n", briefing.team_dir.display());
    for line in &briefing.roster {
        text += &format!("- {line}\n");
    }
    for file in &briefing.files {
        text += &format!("\n==> {} <==\n{}\n", file.path, file.text.trim_end());
    }
    ui::write(&text)
}
