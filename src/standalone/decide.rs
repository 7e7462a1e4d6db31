//! Recording a decision, for the command line and for MCP.

use std::fmt;

use serde::Serialize;

use crate::error::Result;
use crate::git::Repository;
use crate::team::Project;
use crate::team::memory::{self, Decision, Recorded};

#[derive(Serialize)]
#[serde(transparent)]
pub struct Decided(Recorded);

impl fmt::Display for Decided {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Recorded {
            id,
            title,
            new,
            superseded,
        } = &self.0;
        let verb = if *new { "Recorded" } else { "Already recorded" };
        write!(formatter, "{verb} {id}: {title}")?;
        let mut superseded = superseded.iter();
        superseded.try_for_each(|title| write!(formatter, "\nSuperseded: {title}"))
    }
}

pub fn decide(project: &Project, decision: &Decision) -> Result<Decided> {
    let mut changes = project.begin_changes()?;
    let recorded = memory::decide(&mut changes, &project.team_dir()?, decision)?;
    changes.apply()?;
    Ok(Decided(recorded))
}

/// The user's name in git. A decision is worth keeping even where git is missing.
pub async fn owner(project: &Project) -> String {
    let name = Repository::user_name_in(&project.root).await;
    let name = name.inspect_err(|error| tracing::debug!("git gave no user name: {error}"));
    name.ok().flatten().unwrap_or_else(|| "the user".into())
}
