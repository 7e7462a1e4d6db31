use std::path::Path;

use super::common::consent;
use crate::error::{Error, Result};
use crate::share::plugin::{self, Plugin};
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
    Install(Install),
    /// Show the installed plugins
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove a plugin's files, except those that you edited
    Uninstall {
        /// A name from `plugin list`
        name: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

/// Install or update a plugin in .opencode/skills/
#[derive(Debug, clap::Args)]
pub struct Install {
    /// A name from `marketplace browse`
    #[arg(value_name = "NAME[@MARKETPLACE]")]
    plugin: String,
    /// The marketplace; not needed if there is only one
    #[arg(long, value_name = "MARKETPLACE")]
    from: Option<String>,
    /// Replace files that you edited, saving a copy of each
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    flags: consent::Flags,
}

impl Install {
    pub async fn run(&self, project: &Project) -> Result<()> {
        let (name, from) = match (self.plugin.split_once('@'), self.from.as_deref()) {
            (None, from) => (self.plugin.as_str(), from),
            (Some((name, at)), from) if from.is_none_or(|from| from == at) => (name, Some(at)),
            _ => return Err(Error::usage("two marketplaces are named").hint("leave out --from")),
        };
        let plan = plugin::install(project, name, from, self.force).await?;
        consent::confirm_and_apply(plan, &format!("Installed {name}"), &self.flags)
    }
}

pub async fn run(here: &Path, args: &Args) -> Result<()> {
    let project = Project::find(here)?;
    match &args.action {
        Action::Install(install) => install.run(&project).await,
        Action::List { json: true } => ui::json(&plugin::list(&project)?),
        Action::List { json: false } => ui::table(
            ["name", "source", "version", "commit"],
            plugin::list(&project)?.into_iter().map(row),
        ),
        Action::Uninstall { name, json } => {
            let plan = plugin::uninstall(&project, name)?;
            consent::apply(plan, &format!("Uninstalled {name}"), *json)
        }
    }
}

fn row(plugin: Plugin) -> [String; 4] {
    let commit = text::head(plugin.commit.as_deref().unwrap_or("-"), 12).to_owned();
    [plugin.name, plugin.source, plugin.version, commit]
}
