use std::path::Path;

use super::common::changes;
use crate::error::Result;
use crate::release::{self, Upgrade};
use crate::scaffold::{self, OnClash};
use crate::team::Project;
use crate::ui;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Replace squad-oc itself with its latest release, and leave the team alone
    #[arg(long = "self", conflicts_with_all = ["force", "keep_edits", "global"])]
    itself: bool,
    /// Show the difference and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Take the templates as they are, saving each edited file as a .bak
    #[arg(long)]
    force: bool,
    /// Where an edit clashes with a template, keep the edit and stop reporting it
    #[arg(long, conflicts_with = "force")]
    keep_edits: bool,
    /// Upgrade your personal team in ~/.squad-oc/global
    #[arg(long)]
    global: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(here: &Path, args: &Args) -> Result<()> {
    if args.itself {
        return report_own(&release::upgrade(args.dry_run).await?, args.json);
    }
    let project = if args.global {
        scaffold::global_project()?
    } else {
        Project::find(here)?
    };
    let on_clash = match (args.force, args.keep_edits) {
        (true, _) => OnClash::Replace,
        (_, true) => OnClash::Keep,
        _ => OnClash::Report,
    };
    let outcome = scaffold::upgrade(&project, on_clash)?;
    let headline = match (outcome.changes.is_empty(), args.dry_run) {
        (true, _) => "No file has changed",
        (false, true) => "An upgrade would change:",
        (false, false) => "Upgraded the team's OpenCode files",
    };
    if !args.dry_run {
        outcome.changes.apply()?;
    }
    changes::report_with_diff(&outcome, headline, args.json)?;
    outcome.require_no_conflict()
}

fn report_own(upgrade: &Upgrade, json: bool) -> Result<()> {
    let (local, latest, path) = (&upgrade.local, &upgrade.latest, upgrade.path.display());
    match &upgrade.asset {
        _ if json => ui::json(upgrade),
        None => ui::line(format_args!("squad-oc {local} is up to date")),
        Some(asset) if !upgrade.replaced => ui::line(format_args!(
            "An upgrade would replace {path} ({local}) with the program in {asset}"
        )),
        Some(_) => {
            ui::line(format_args!("Upgraded {path} from v{local} to {latest}"))?;
            ui::note("`squad-oc upgrade` brings a team's OpenCode files up to this release");
            Ok(())
        }
    }
}
