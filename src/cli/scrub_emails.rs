use std::path::{Path, PathBuf};

use serde_json::json;

use crate::error::{Error, Result};
use crate::sys::changes::Changes;
use crate::team::{Project, memory};
use crate::ui;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The folder to scrub [default: the team's]
    dir: Option<PathBuf>,
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(here: &Path, args: &Args) -> Result<()> {
    let team = Project::find(here).and_then(|project| project.team_dir());
    let folder = match &args.dir {
        Some(dir) if here.join(dir).is_dir() => dunce::canonicalize(here.join(dir))?,
        Some(dir) => {
            return Err(Error::new(format!("{} is not a folder", dir.display()))
                .hint("name the folder to scrub, or leave it out to scrub the team's"));
        }
        None => team.clone()?,
    };
    let mut changes = Changes::begin(&folder)?;
    if let Ok(team) = &team {
        // A span that was appended while its file is rewritten would be lost.
        changes.lock(team)?;
        changes.lock(&team.join("traces"))?;
    }
    ui::busy("Looking for addresses");
    let files = memory::scrub_emails(&mut changes, &folder)?;
    if !args.dry_run && !files.is_empty() {
        changes.apply()?;
        files.iter().try_for_each(|file| file.finish(&folder))?;
        team.map_or(Ok(()), |team| memory::forget(&team))?;
    }
    let addresses: usize = files.iter().map(|file| file.addresses).sum();
    if args.json {
        return ui::json(
            &json!({ "files": files, "addresses": addresses, "dryRun": args.dry_run }),
        );
    }
    for file in &files {
        ui::line(format_args!("{}: {}", file.path, file.addresses))?;
    }
    let (count, dry) = (files.len(), args.dry_run);
    ui::line(format_args!(
        "scrub-emails: addresses={addresses} files={count} dry={dry}"
    ))
}
