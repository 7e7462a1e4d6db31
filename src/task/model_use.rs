//! Which model a step asked for, why, and which one answered.

use serde::{Deserialize, Serialize};

use super::Step;
use crate::settings::Tier;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelUse {
    pub step: Step,
    pub engine: String,
    pub tier: Tier,
    /// `None` left the choice to the engine.
    pub requested: Option<String>,
    pub why: String,
    /// What the engine says served the last call, or `unknown`.
    pub reported: String,
    /// How many model calls it led to.
    pub calls: u32,
}

impl ModelUse {
    /// The model that served, or failing that the one that was asked for.
    pub(super) fn model(&self) -> &str {
        match (self.reported.as_str(), &self.requested) {
            (crate::engine::UNKNOWN_MODEL, Some(requested)) => requested,
            (reported, _) => reported,
        }
    }
}

impl std::fmt::Display for ModelUse {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let requested = self.requested.as_deref().unwrap_or("its default");
        write!(
            formatter,
            "{}: asked {} for {requested} ({}); reported: {}",
            self.step, self.engine, self.why, self.reported
        )
    }
}
