use std::path::Path;

use super::common::changes;
use crate::error::Result;
use crate::share::external;
use crate::team::Project;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(here: &Path, args: &Args) -> Result<()> {
    let project = Project::find(here)?;
    changes::apply_move(&project, external::internalize(&project)?, args.json)
}
