//! The models that each installed engine offers, and the tiers that the settings give them.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use crate::engine::offer::{self, Offer};
use crate::error::Result;
use crate::settings::{Settings, Tier};
use crate::sys::paths;
use crate::team::Project;

#[derive(Debug, Serialize)]
pub struct EngineModels {
    pub engine: String,
    pub installed: bool,
    /// Its place in the user's order, from 1.
    pub order: Option<usize>,
    /// Null leaves the choice to the engine.
    pub tiers: BTreeMap<&'static str, Option<String>>,
    pub effort: Option<String>,
    pub models: Vec<Offer>,
    /// Why its models could not be listed.
    pub problem: Option<String>,
}

/// The settings that apply in `here`. Outside a project, those are only the user's.
pub fn settings_at(here: &Path) -> Result<Settings> {
    match Project::find(here) {
        Ok(project) => Settings::load(&project.local_dir()),
        Err(_) => Settings::load(&paths::user_dir()?),
    }
}

/// The installed OpenCode, which only the user's own settings can name.
pub fn opencode_program() -> Result<std::path::PathBuf> {
    Settings::of_user()?
        .engines
        .locate(crate::settings::OPENCODE)
}

pub async fn list<'a>(
    settings: &Settings,
    engines: impl Iterator<Item = &'a str>,
    here: &Path,
) -> Vec<EngineModels> {
    futures_util::future::join_all(engines.map(|engine| of_engine(settings, engine, here))).await
}

async fn of_engine(settings: &Settings, engine: &str, here: &Path) -> EngineModels {
    let program = settings.engines.locate(engine);
    let order = settings.engines.order();
    let installed = program.is_ok();
    let offered = async { offer::offered(engine, &program?, here).await }.await;
    EngineModels {
        engine: engine.into(),
        installed,
        order: order.iter().position(|it| it == engine).map(|it| it + 1),
        tiers: Tier::ALL
            .map(|tier| (tier.name(), settings.model_of(engine, tier)))
            .into(),
        effort: settings.engines.effort(engine).map(String::from),
        problem: offered.as_ref().err().map(ToString::to_string),
        models: offered.unwrap_or_default(),
    }
}
