use std::path::Path;

use clap::builder::NonEmptyStringValueParser;

use crate::error::Result;
use crate::git::Git;
use crate::team::Project;
use crate::team::memory::{self, Decision};
use crate::ui;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// What was decided
    #[arg(required = true)]
    text: Vec<String>,
    /// Who said it [default: your name in git]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    by: Option<String>,
    /// The task or issue that it came from, such as t3 or #12
    #[arg(long, value_name = "REF", value_parser = NonEmptyStringValueParser::new())]
    task: Option<String>,
    /// Retire an older entry, named by the id that `recall` shows or by words from its title
    #[arg(long, alias = "supersede", value_name = "ENTRY", value_parser = NonEmptyStringValueParser::new())]
    supersedes: Vec<String>,
    /// Make it a standing rule, which every prompt carries
    #[arg(long)]
    standing: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(here: &Path, args: &Args) -> Result<()> {
    let project = Project::find(here)?;
    let by = match &args.by {
        Some(name) => Some(name.clone()),
        None => git_name(&project).await,
    };
    let decision = Decision {
        text: &args.text.join(" "),
        by: by.as_deref().unwrap_or("the user"),
        task: args.task.as_deref(),
        date: jiff::ZonedDateTime::now().date(),
        standing: args.standing,
        supersedes: &args.supersedes,
    };
    let mut changes = project.begin_changes()?;
    let recorded = memory::decide(&mut changes, &project.team_dir()?, &decision)?;
    changes.apply()?;
    if args.json {
        return ui::json(&recorded);
    }
    let verb = if recorded.new {
        "Recorded"
    } else {
        "Already recorded"
    };
    ui::line(format_args!("{verb} {}: {}", recorded.id, recorded.title))?;
    let mut superseded = recorded.superseded.iter();
    superseded.try_for_each(|title| ui::line(format_args!("Superseded: {title}")))
}

/// A decision is worth keeping even where git is missing.
async fn git_name(project: &Project) -> Option<String> {
    let name = Git::new(&project.root, &["config", "user.name"]).answer();
    name.await.ok().flatten()
}
