use std::path::Path;

use super::common::changes;
use crate::error::Result;
use crate::share::external;
use crate::team::Project;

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
    changes::apply_move(&project, plan, args.json)
}
