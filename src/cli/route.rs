use std::path::Path;

use serde_json::json;

use crate::error::{Error, Result};
use crate::team::{Project, Team};
use crate::ui;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The work, as a task's title
    #[arg(required = true)]
    text: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(here: &Path, args: &Args) -> Result<()> {
    let text = args.text.join(" ");
    if text.trim().is_empty() {
        return Err(Error::usage("the text is empty").hint("describe the work in a few words"));
    }
    let route = Team::load(&Project::find(here)?)?.route(&text);
    let (member, reason) = (route.member.as_ref(), &route.reason);
    if args.json {
        let (name, agent) = member.map(|member| (&member.name, &member.agent)).unzip();
        return ui::json(&json!({ "member": name, "agent": agent, "reason": reason }));
    }
    match member {
        Some(member) => ui::line(format_args!("{}: {reason}", member.name)),
        None => ui::line(format_args!("Unclear: {reason}")),
    }
}
