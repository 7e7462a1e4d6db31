mod setup;

use std::path::Path;

use crate::error::{Error, Result};
use crate::settings::Tier;
use crate::standalone::models::{self, EngineModels};
use crate::ui;

#[derive(Debug, clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    /// Only this engine's
    #[arg(long, value_name = "NAME")]
    engine: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Choose engines, their order, the three tiers and reasoning effort, and save them in your settings
    Setup,
}

pub async fn run(here: &Path, args: &Args) -> Result<()> {
    ui::busy("Asking the engines for their models");
    let settings = models::settings_at(here)?;
    if args.action.is_some() {
        return setup::run(here, &settings).await;
    }
    if let Some(engine) = &args.engine {
        settings.engines.locate(engine)?;
    }
    let is_wanted = |name: &&str| args.engine.as_ref().is_none_or(|only| only == name);
    let wanted = settings.engines.names().filter(is_wanted);
    let engines = models::list(&settings, wanted, here).await;
    if args.json {
        ui::json(&engines)?;
    } else {
        let rows = engines.iter().filter(|it| it.installed).flat_map(rows);
        ui::table(["engine", "model", "tier", "description"], rows)?;
        ui::note(format_args!(
            "\nOrder: {}. `squad-oc models setup` changes it.",
            settings.engines.order().join(", ")
        ));
        for engine in engines.iter().filter(|engine| !engine.installed) {
            ui::note(engine.problem.as_deref().unwrap_or_default());
        }
    }
    for engine in engines.iter().filter(|engine| engine.installed) {
        if let Some(problem) = &engine.problem {
            let message = format!("cannot list the models of {}", engine.engine);
            return Err(Error::new(problem).context(message));
        }
    }
    Ok(())
}

/// The engine's models, followed by any unlisted model that a tier is set to.
fn rows(engine: &EngineModels) -> Vec<[String; 4]> {
    let mut models: Vec<_> = engine
        .models
        .iter()
        .map(|model| (Some(model.id.clone()), model.description.as_str()))
        .collect();
    for model in engine.tiers.values() {
        if models.iter().all(|(listed, _)| listed != model) {
            let description = model.as_ref().map_or("", |_| "Not in the engine's list");
            models.push((model.clone(), description));
        }
    }
    let row = |(model, description): (Option<String>, &str)| {
        let mut tiers = Tier::ALL.map(Tier::name).to_vec();
        tiers.retain(|tier| engine.tiers[tier] == model);
        let model = model.unwrap_or_else(|| "(its default)".into());
        [
            engine.engine.clone(),
            model,
            tiers.join(", "),
            description.into(),
        ]
    };
    models.into_iter().map(row).collect()
}
