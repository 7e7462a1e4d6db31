use std::path::{Path, PathBuf};

use super::common::consent;
use crate::error::Result;
use crate::share::snapshot;
use crate::team::Project;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A file that `export` wrote
    file: PathBuf,
    /// Also write its agents, skills and commands to .opencode/
    #[arg(long)]
    with_host: bool,
    #[command(flatten)]
    flags: consent::Flags,
}

pub fn run(here: &Path, args: &Args) -> Result<()> {
    let project = Project::find(here).unwrap_or_else(|_| Project { root: here.into() });
    let plan = snapshot::import(&project, &args.file, args.with_host)?;
    let headline = format!("Imported {}", args.file.display());
    consent::confirm_and_apply(plan, &headline, &args.flags)
}
