use std::path::Path;

use clap::builder::NonEmptyStringValueParser;

use super::common;
use crate::error::Result;
use crate::standalone::decide::{decide, owner};
use crate::team::Project;
use crate::team::memory::Decision;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// What was decided
    #[arg(required = true)]
    text: Vec<String>,
    /// The owner's own words, to keep exactly as they are
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    quote: Option<String>,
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
        Some(name) => name.clone(),
        None => owner(&project).await,
    };
    let decision = Decision {
        text: &args.text.join(" "),
        quote: args.quote.as_deref(),
        by: &by,
        task: args.task.as_deref(),
        date: jiff::ZonedDateTime::now().date(),
        standing: args.standing,
        supersedes: &args.supersedes,
    };
    common::print(&decide(&project, &decision)?, args.json)
}
