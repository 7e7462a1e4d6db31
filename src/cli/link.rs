use std::path::Path;

use super::common::changes;
use crate::error::Result;
use crate::share::link::{self, Exchange};
use crate::sys::text;
use crate::team::Project;
use crate::ui;

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("action").required(true))]
pub struct Args {
    /// A folder or git URL that holds team.md or .squad/team.md
    #[arg(group = "action", value_name = "DIR|URL")]
    source: Option<String>,
    /// Fetch what is new at the URL, keeping local edits
    #[arg(long, group = "action")]
    sync: bool,
    /// Sync, then share this machine's new decisions and lessons
    #[arg(long, group = "action")]
    push: bool,
    /// Go back to this project's own team
    #[arg(long, group = "action")]
    off: bool,
    /// With --push, also share changes to the roster, charters and other team files
    #[arg(long, conflicts_with_all = ["source", "sync", "off"])]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(here: &Path, args: &Args) -> Result<()> {
    let project = Project::find(here)?;
    ui::busy("Talking to the team's repository");
    let link = match &args.source {
        Some(source) => link::link(&project, source, here).await?,
        None if args.off => link::off(&project).await?,
        None if args.push => link::exchange(&project, Exchange::Push { all: args.all }).await?,
        None => link::exchange(&project, Exchange::Sync).await?,
    };
    if args.json {
        return ui::json(&link);
    }
    changes::print_notes(&link.notes);
    if args.push {
        let files = text::count(link.pushed.len(), "file");
        ui::line(format_args!("Shared {files}"))?;
        for path in &link.pushed {
            ui::line(format_args!("  {path}"))?;
        }
    }
    match (link.url.zip(link.commit), link.path) {
        (Some((url, commit)), _) => {
            ui::line(format!("Linked to {url} at {}", text::head(&commit, 12)))
        }
        (None, Some(path)) => ui::line(format_args!("Linked to {path}")),
        (None, None) => ui::line("This project uses its own team"),
    }
}
