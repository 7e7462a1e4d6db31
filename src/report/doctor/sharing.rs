//! A team that lives elsewhere, its MCP servers and its marketplaces.

use super::{Level, Report};
use crate::error::{Error, Result};
use crate::share::registry::Registry;
use crate::share::{link, mcp};
use crate::sys::text;
use crate::team::Project;

pub fn examine(report: &mut Report, project: &Project) {
    // An error here is reported by an earlier finding.
    if let Ok(Some(advice)) = link::stranded_agents(project) {
        report.add(Level::Warn, "agents", advice);
    }
    let marketplaces = marketplaces(project);
    for (name, noun, found) in [
        ("mcp servers applied", "server", servers(project)),
        ("marketplace paths exist", "marketplace", marketplaces),
    ] {
        if !matches!(found, Ok(0)) {
            report.check(Level::Warn, name, found, |count| text::count(*count, noun));
        }
    }
}

fn servers(project: &Project) -> Result<usize> {
    let servers = mcp::list(project)?;
    match servers.iter().find(|server| !server.applied) {
        Some(server) => Err(Error::new(format!(
            "OpenCode does not have `{}` as the team does",
            server.name
        ))
        .hint("run `squad-oc mcp apply`")),
        None => Ok(servers.len()),
    }
}

fn marketplaces(project: &Project) -> Result<usize> {
    let marketplaces = Registry::Marketplaces.list(project)?;
    match marketplaces.iter().find(|named| named.is_missing(project)) {
        Some(named) => Err(
            Error::new(format!("`{}` has no folder {}", named.name, named.path))
                .hint("correct it with `squad-oc marketplace add`, or remove it"),
        ),
        None => Ok(marketplaces.len()),
    }
}
