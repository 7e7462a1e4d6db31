//! The overrides that `SQUAD_OC_TIER`, `SQUAD_OC_ENGINE` and `SQUAD_OC_MODEL` ask for.

use crate::error::{Context, Error, Result};
use crate::settings::{Engines, Tier};
use crate::task::Overrides;

impl Overrides {
    pub fn from_environment(engines: &Engines) -> Result<Self> {
        let engine = variable("SQUAD_OC_ENGINE");
        if let Some(engine) = &engine {
            let program = engines.program(engine);
            program.context(|| "cannot use SQUAD_OC_ENGINE")?;
        }
        Ok(Self {
            tier: variable("SQUAD_OC_TIER").map(tier).transpose()?,
            engine,
            model: variable("SQUAD_OC_MODEL"),
            ..Self::default()
        })
    }
}

fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

fn tier(name: String) -> Result<Tier> {
    let is_named = |tier: &Tier| tier.name().eq_ignore_ascii_case(&name);
    Tier::ALL.into_iter().find(is_named).ok_or_else(|| {
        Error::usage(format!("SQUAD_OC_TIER is `{name}`")).hint("use fast, balanced or strong")
    })
}
