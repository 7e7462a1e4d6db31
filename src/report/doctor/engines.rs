//! The engines that the settings use, besides OpenCode.

use std::path::Path;

use super::{Level, Report};
use crate::engine::headless::Payer;
use crate::engine::offer;
use crate::error::{Error, Result};
use crate::settings::{OPENCODE, Settings};
use crate::team::{Project, Team};

/// The releases that this program's tests run against.
const TESTED: [(&str, &str); 3] = [
    ("claude", "2.1.358"),
    ("codex", "0.177.4"),
    ("gemini", "0.72.0"),
];

pub async fn examine(report: &mut Report, project: &Project, settings: &Settings) {
    // Another finding reports a team that cannot be read.
    let Ok(team) = Team::load(project) else {
        return;
    };
    let order = settings.engines.order().join(", ");
    report.add(Level::Ok, "engine order", order);
    let engines = settings.engines_in_use();
    for engine in engines.iter().filter(|engine| *engine != OPENCODE) {
        let found = describe(settings, engine, &project.root).await;
        report.check(Level::Fail, "engine", found, |found| {
            format!("{engine}: {found}")
        });
        if engine == "claude" {
            report.add(Level::Note, "engine", who_pays_for_claude());
        }
    }
    for name in settings.engine_for.member.keys() {
        if team.require(name).is_err() {
            let detail = format!("engine_for.member names `{name}`, who is not on the team");
            report.add(Level::Warn, "engine", detail);
        }
    }
}

/// Claude Code prefers an API key in the environment to a subscription, even one meant for another program.
fn who_pays_for_claude() -> String {
    match Payer::find() {
        Payer::ByToken(variable) => {
            format!("claude is paid by the token, and not by a subscription, as {variable} is set")
        }
        Payer::Login => {
            "claude uses the account that is signed in; with a subscription, no dollar limit acts"
                .into()
        }
    }
}

async fn describe(settings: &Settings, engine: &str, folder: &Path) -> Result<String> {
    let program = settings.engines.locate(engine)?;
    let Some((_, tested)) = TESTED.iter().find(|(name, _)| *name == engine) else {
        return Ok(format!(
            "{}, a command, which runs only without the sandbox",
            program.display()
        ));
    };
    let said = offer::ask(&program, "--version", "", folder).await?;
    let version = said
        .split_whitespace()
        .find(|word| word.starts_with(|first: char| first.is_ascii_digit()));
    match version.ok_or_else(|| {
        Error::new(format!("{engine} does not say its version")).hint("install it again")
    })? {
        version if version == *tested => Ok(version.into()),
        other => Ok(format!("{other} (squad-oc is tested with {tested})")),
    }
}
