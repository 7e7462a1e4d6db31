use std::path::Path;

use crate::error::Result;
use crate::settings::NATIVE_ENGINES;
use crate::standalone::manage::{ManageOptions, manage};
use crate::team::Project;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// What to ask first
    request: Option<String>,
    /// Which CLI to open [default: the first of `engines.order`, else opencode]
    #[arg(long, value_name = "NAME", value_parser = NATIVE_ENGINES)]
    engine: Option<String>,
    /// The coordinator's model, as that CLI names it
    #[arg(long)]
    model: Option<String>,
}

pub async fn run(here: &Path, args: Args) -> Result<()> {
    let options = ManageOptions {
        engine: args.engine,
        model: args.model,
        request: args.request.filter(|request| !request.trim().is_empty()),
    };
    manage(&Project::find(here)?, options).await
}
