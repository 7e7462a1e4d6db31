//! Recording a decision, for the command line and for MCP.

use std::fmt;

use crate::error::Result;
use crate::git::Repository;
use crate::team::Project;
use crate::team::memory::{self, Decision, Recorded};

impl fmt::Display for Recorded {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.new {
            "Recorded"
        } else {
            "Already recorded"
        };
        write!(formatter, "{verb} {}: {}", self.id, self.title)?;
        let mut superseded = self.superseded.iter();
        superseded.try_for_each(|title| write!(formatter, "\nSuperseded: {title}"))
    }
}

pub fn decide(project: &Project, decision: &Decision) -> Result<Recorded> {
    let mut changes = project.begin_changes()?;
    let recorded = memory::decide(&mut changes, &project.team_dir()?, decision)?;
    changes.apply()?;
    Ok(recorded)
}

/// The user's name in git. A decision is worth keeping even where git is missing.
pub async fn owner(project: &Project) -> String {
    let name = Repository::user_name_in(&project.root).await;
    let name = name.inspect_err(|error| tracing::debug!("git gave no user name: {error}"));
    name.ok().flatten().unwrap_or_else(|| "the user".into())
}
