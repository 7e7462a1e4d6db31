use std::path::Path;

use jiff::Timestamp;

use crate::error::Result;
use crate::report::brief::{Brief, parse_since};
use crate::team::Project;
use crate::ui;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Count merges and cost from then: 12h, 3d, 22:00, yesterday or a date [default: 24h]
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<Timestamp>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(here: &Path, args: &Args) -> Result<()> {
    ui::busy("Asking GitHub");
    let brief = Brief::gather(&Project::find(here)?, args.since).await?;
    if args.json {
        return ui::json(&brief);
    }
    ui::write(&brief.to_string())
}
