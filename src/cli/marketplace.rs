use std::path::Path;

use super::common::consent;
use super::{plugin, upstream};
use crate::error::Result;
use crate::share::registry::Registry;
use crate::share::{self, Offer};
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
    /// Remember a marketplace
    Add(upstream::Add),
    /// Show each marketplace's name and source
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Forget a marketplace; its installed plugins stay
    Remove {
        /// A name from `marketplace list`
        name: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show the plugins of one marketplace, or of all
    Browse {
        /// A name from `marketplace list`
        name: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    Install(plugin::Install),
}

pub async fn run(here: &Path, args: &Args) -> Result<()> {
    let (project, registry) = (Project::find(here)?, Registry::Marketplaces);
    match &args.action {
        Action::Add(add) => add.to(registry, &project, here),
        Action::List { json: true } => ui::json(&registry.list(&project)?),
        Action::List { json: false } => upstream::print(&registry.list(&project)?),
        Action::Remove { name, json } => {
            let plan = registry.remove(&project, name)?;
            consent::apply(plan, &format!("Removed {name}"), *json)
        }
        Action::Browse { name, json } => {
            let offers = share::plugin::browse(&project, name.as_deref()).await?;
            if *json {
                return ui::json(&offers);
            }
            let rows = offers.into_iter().map(row);
            ui::table(["name", "source", "triggers", "description"], rows)
        }
        Action::Install(install) => install.run(&project).await,
    }
}

fn row(offer: Offer) -> [String; 4] {
    let triggers = text::abridge(&offer.triggers.join(", "), 48);
    let description = text::abridge(&offer.description, 100);
    [offer.name, offer.marketplace, triggers, description]
}
