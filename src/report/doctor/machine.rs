//! The programs that the team needs.

use std::path::Path;

use super::{Level, Report};
use crate::engine::opencode::{Program, SharedServer, install_command};
use crate::error::{Error, Result};
use crate::git::Repository;
use crate::settings::OPENCODE;
use crate::standalone::models::{opencode_program, settings_at};

pub async fn examine(report: &mut Report, here: &Path) {
    let is_needed =
        settings_at(here).map_or(true, |it| it.engines_in_use().contains(&OPENCODE.into()));
    let level = if is_needed { Level::Fail } else { Level::Note };
    if let Some(path) = report.check(level, "opencode", opencode_program(), |path| {
        path.display().to_string()
    }) {
        match Program::examine(path).await {
            Ok(program) => {
                let version = require_tested(&program);
                report.check(Level::Warn, "opencode version", version, Clone::clone);
            }
            Err(error) => report.add(level, "opencode version", error),
        }
    }
    report.check(Level::Warn, "server", server().await, ToString::to_string);
    let way_out = "put it there: agents run it to read their charters and to cast the team";
    let own = which::which("squad-oc").map_err(|_| Error::new("not on PATH").hint(way_out));
    report.check(Level::Warn, "squad-oc", own, |it| it.display().to_string());
    let repository = Repository::open(here).await;
    report.check(Level::Warn, "git repository", repository, |_| {
        "tasks can branch from it".into()
    });
}

fn require_tested(Program { version, major, .. }: &Program) -> Result<String> {
    if version.to_string() == major.tested_version() {
        return Ok(version.to_string());
    }
    Err(Error::new(format!("{version} is untested")).hint(format!(
        "try one task before a night's work, or run `{}`",
        install_command()
    )))
}

/// Only `run` uses OpenCode's shared server, and it starts one itself unless the environment names another address.
async fn server() -> Result<String> {
    let server = SharedServer::at(None, opencode_program())?;
    let status = server.status().await?;
    if status.running || server.startable().await?.is_some() {
        Ok(status.to_string())
    } else {
        Err(Error::new(status.to_string())
            .hint("start `opencode serve` there, or unset OPENCODE_BASE_URL"))
    }
}
