//! The programs that the team needs.

use std::path::Path;
use std::time::Duration;

use super::{Level, Report};
use crate::engine::opencode::SharedServer;
use crate::engine::opencode::TESTED_VERSION;
use crate::error::{Error, Result};
use crate::git::Repository;
use crate::sys::{process, text};

pub async fn examine(report: &mut Report, here: &Path) {
    let opencode = on_path("opencode", "install it with `npm install -g opencode-ai`");
    let is_needed = crate::app::models::settings_at(here)
        .map_or(true, |it| it.engines_in_use().contains(&"opencode".into()));
    let level = if is_needed { Level::Fail } else { Level::Note };
    if let Some(opencode) = report.check(level, "opencode", opencode, Clone::clone) {
        let version = version_of(&opencode).await.and_then(require_tested);
        report.check(Level::Warn, "opencode version", version, Clone::clone);
    }
    report.check(Level::Warn, "server", server().await, ToString::to_string);
    let own = on_path(
        "squad-oc",
        "put it there: agents run it to read their charters and to cast the team",
    );
    report.check(Level::Warn, "squad-oc", own, Clone::clone);
    let repository = Repository::open(here).await;
    report.check(Level::Warn, "git repository", repository, |_| {
        "tasks can branch from it".into()
    });
}

fn require_tested(version: String) -> Result<String> {
    if version == TESTED_VERSION {
        return Ok(version);
    }
    let install = format!("npm install -g opencode-ai@{TESTED_VERSION}");
    Err(Error::new(format!("{version} is untested")).hint(format!(
        "try one task before a night's work, or run `{install}`"
    )))
}

/// Only `run` uses it, and starts one itself unless the environment names another address.
async fn server() -> Result<String> {
    let server = SharedServer::at(None)?;
    let status = server.status().await?;
    if status.running || server.is_default() {
        Ok(status.to_string())
    } else {
        Err(Error::new(status.to_string())
            .hint("start `opencode serve` there, or unset OPENCODE_BASE_URL"))
    }
}

fn on_path(program: &str, way_out: &str) -> Result<String> {
    let found = which::which(program).map_err(|_| Error::new("not on PATH").hint(way_out))?;
    Ok(found.display().to_string())
}

async fn version_of(program: &str) -> Result<String> {
    let mut command = process::command(program);
    command.arg("--version");
    let output = process::capture(command, b"", Duration::from_secs(30)).await?;
    let said = |bytes: &[u8]| text::abridge(String::from_utf8_lossy(bytes).trim(), 300);
    if output.status.success() {
        Ok(said(&output.stdout))
    } else {
        Err(
            Error::new(format!("it does not start: {}", said(&output.stderr)))
                .hint("install it again"),
        )
    }
}
