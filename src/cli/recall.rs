use std::num::NonZeroUsize;
use std::path::Path;

use crate::error::{Error, Result};
use crate::team::memory::{self, Passage, Search};
use crate::team::{Project, Team};
use crate::ui;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Words to look for
    #[arg(required = true)]
    query: Vec<String>,
    /// Rank as for this member's prompt
    #[arg(long, value_name = "MEMBER")]
    member: Option<String>,
    /// Show at most N matches, besides the standing rules
    #[arg(long, value_name = "N", default_value = "10")]
    limit: NonZeroUsize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(here: &Path, args: &Args) -> Result<()> {
    let query = args.query.join(" ");
    if query.trim().is_empty() {
        return Err(Error::usage("the query is empty").hint("give the words to look for"));
    }
    let project = Project::find(here)?;
    let member = match &args.member {
        Some(name) => Some(Team::load(&project)?.require(name)?.clone()),
        None => None,
    };
    let search = Search {
        query: &query,
        member: member.as_ref(),
        base_logs: &[],
        limit: args.limit.get(),
    };
    let found = memory::find(&project.team_dir()?, &search)?;
    let passages: Vec<_> = found.standing.iter().chain(&found.matches).collect();
    if args.json {
        return ui::json(&passages);
    }
    if found.matches.is_empty() {
        let besides = if passages.is_empty() { "" } else { " else" };
        ui::note(format_args!(
            "Nothing{besides} in the team's memory matches"
        ));
    }
    let shown: Vec<_> = passages.into_iter().map(Passage::to_string).collect();
    ui::write(&shown.join("\n"))
}
