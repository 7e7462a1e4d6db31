use std::path::Path;

use super::common::consent;
use crate::error::Result;
use crate::share::pack;
use crate::team::Project;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A folder or git URL that holds agents, skills or commands
    #[arg(value_name = "DIR|URL")]
    source: String,
    /// Remove what this pack installed, except files that you edited
    #[arg(long, conflicts_with = "force")]
    remove: bool,
    /// Replace files that you edited, saving a copy of each
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    flags: consent::Flags,
}

pub async fn run(here: &Path, args: &Args) -> Result<()> {
    let (project, source) = (Project::find(here)?, &args.source);
    let (plan, verb) = if args.remove {
        (pack::remove(&project, source, here)?, "Removed")
    } else {
        let plan = pack::install(&project, source, here, args.force).await?;
        (plan, "Installed")
    };
    consent::confirm_and_apply(plan, &format!("{verb} {source}"), &args.flags)
}
