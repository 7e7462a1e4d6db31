//! What is asked for: the part of a task that its source supplies.

use serde::{Deserialize, Serialize};

use super::TaskId;
use crate::error::{Context, Error, Result};
use crate::settings::{Engines, Tier};

#[derive(Debug, Clone, Default)]
pub struct NewTask {
    pub title: String,
    pub body: String,
    pub issue: Option<u64>,
    /// The name of the member who must do it; otherwise it is routed.
    pub member: Option<String>,
    /// The first line of its commits; otherwise the title.
    pub subject: Option<String>,
    pub purpose: Purpose,
    pub wishes: Overrides,
    /// Commands that must pass besides the team's checks.
    pub own_checks: Vec<String>,
    /// Tasks whose results it builds on.
    pub after: Vec<TaskId>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    #[default]
    Change,
    /// Reads, and ends in a report.
    Report,
    /// Reads, and ends in a list of tasks.
    Plan,
    /// A plan's results, checked together. It has work to do only if they do not fit.
    Whole,
}

/// How the user wants it done, where they said.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Overrides {
    pub tier: Option<Tier>,
    pub engine: Option<String>,
    pub model: Option<String>,
    pub kind: Option<WorkKind>,
    /// The MCP servers to turn on.
    pub mcp: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WorkKind {
    Research,
    Reading,
    Code,
    Tests,
}

impl Overrides {
    /// What `SQUAD_OC_TIER`, `SQUAD_OC_ENGINE` and `SQUAD_OC_MODEL` ask for.
    pub fn from_environment(engines: &Engines) -> Result<Self> {
        let read = |name| {
            std::env::var(name)
                .ok()
                .map(|it| it.trim().to_owned())
                .filter(|it| !it.is_empty())
        };
        let tier = read("SQUAD_OC_TIER").map(|name| {
            let tier = Tier::ALL
                .into_iter()
                .find(|tier| tier.name().eq_ignore_ascii_case(&name));
            tier.ok_or_else(|| {
                Error::usage(format!("SQUAD_OC_TIER is `{name}`"))
                    .hint("use fast, balanced or strong")
            })
        });
        let engine = read("SQUAD_OC_ENGINE");
        if let Some(engine) = &engine {
            engines
                .program(engine)
                .context(|| "cannot use SQUAD_OC_ENGINE")?;
        }
        Ok(Self {
            tier: tier.transpose()?,
            engine,
            model: read("SQUAD_OC_MODEL"),
            ..Self::default()
        })
    }
}

impl Purpose {
    pub fn is_read_only(self) -> bool {
        matches!(self, Self::Report | Self::Plan)
    }
}
