use std::path::Path;

use serde_json::{Value, json};

use super::common::consent;
use crate::error::Result;
use crate::share::pack;
use crate::share::registry::{Named, Registry};
use crate::sys::text;
use crate::team::Project;
use crate::ui;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Remember a pack; `sync` installs it
    Add(Add),
    /// Show each upstream's name and source
    List {
        /// Print JSON, with the installed commit
        #[arg(long)]
        json: bool,
    },
    /// Forget an upstream, and remove the files it installed that you have not edited
    Remove {
        /// Its name in this project
        name: String,
        /// Leave its files in place
        #[arg(long)]
        keep_files: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Install or update one upstream, or all
    Sync {
        /// Its name in this project
        name: Option<String>,
        /// Replace files that you edited, saving a copy of each
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        flags: consent::Flags,
    },
}

#[derive(Debug, clap::Args)]
pub struct Add {
    /// Its name in this project
    name: String,
    /// A folder or git URL
    #[arg(value_name = "DIR|URL")]
    source: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Add {
    pub fn to(&self, registry: Registry, project: &Project, here: &Path) -> Result<()> {
        let plan = registry.add(project, &self.name, &self.source, here)?;
        consent::apply(plan, &format!("Added {}", self.name), self.json)
    }
}

pub async fn run(here: &Path, args: &Args) -> Result<()> {
    let project = Project::find(here)?;
    match &args.action {
        Action::Add(add) => add.to(Registry::Upstreams, &project, here),
        Action::List { json: false } => print(&Registry::Upstreams.list(&project)?),
        Action::List { json: true } => {
            let rows = pack::upstreams(&project)?.into_iter().map(|(upstream, commit)| {
                json!({ "name": upstream.name, "path": upstream.path, "commit": commit })
            });
            ui::json(&Value::from_iter(rows))
        }
        Action::Remove {
            name,
            keep_files,
            json,
        } => {
            let plan = pack::remove_upstream(&project, name, *keep_files)?;
            consent::apply(plan, &format!("Removed {name}"), *json)
        }
        Action::Sync { name, force, flags } => {
            let plan = pack::sync(&project, name.as_deref(), *force).await?;
            let headline = format!("Synced {}", name.as_deref().unwrap_or("every upstream"));
            consent::confirm_and_apply(plan, &headline, flags)
        }
    }
}

/// Name, tab, path: scripts read this.
pub fn print(list: &[Named]) -> Result<()> {
    for named in list {
        let cells = [&named.name, &named.path].map(|cell| text::one_line(cell));
        ui::line(cells.join("\t"))?;
    }
    Ok(())
}
