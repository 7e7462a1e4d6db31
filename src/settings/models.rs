//! Which model serves each tier.

use serde::{Deserialize, Serialize};

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Tier {
    Fast,
    #[default]
    Balanced,
    Strong,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Models {
    fast: Option<Model>,
    balanced: Option<Model>,
    strong: Option<Model>,
    fallback: Fallbacks,
}

/// The models to use while a tier's own model is at its provider's limit.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Fallbacks {
    fast: Option<Model>,
    balanced: Option<Model>,
    strong: Option<Model>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String")]
struct Model(String);

impl TryFrom<String> for Model {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.split_once('/') {
            Some((provider, id)) if !provider.is_empty() && !id.is_empty() => Ok(Self(name)),
            _ => Err(format!("`{name}` is not a model: write it as provider/id")),
        }
    }
}

impl Tier {
    pub const ALL: [Self; 3] = [Self::Fast, Self::Balanced, Self::Strong];

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub(super) fn pick<T>(self, [fast, balanced, strong]: [T; 3]) -> T {
        match self {
            Self::Fast => fast,
            Self::Balanced => balanced,
            Self::Strong => strong,
        }
    }
}

impl Models {
    pub fn of(&self, tier: Tier) -> Option<String> {
        let model = tier.pick([&self.fast, &self.balanced, &self.strong]);
        model.clone().map(|model| model.0)
    }

    pub fn fallback_of(&self, tier: Tier) -> Option<String> {
        let models = &self.fallback;
        let model = tier.pick([&models.fast, &models.balanced, &models.strong]);
        model.clone().map(|model| model.0)
    }
}
