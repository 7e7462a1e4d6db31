//! Whether the team's checks pass before any agent has changed anything.

use super::{Level, Report};
use crate::sys::text;
use crate::workspace::Workspace;

const NAME: &str = "checks on the base";

pub async fn examine(workspace: &Workspace) -> Report {
    let mut report = Report::default();
    let checks = workspace.settings.checks.len();
    if checks == 0 || workspace.repository.require_users_own().is_err() {
        return report;
    }
    match workspace.checks().check_own_files().await {
        Err(error) => report.add(Level::Warn, NAME, error),
        Ok(failures) if failures.is_empty() => {
            let detail = text::count(checks, "check") + " passed on your files as they are";
            report.add(Level::Ok, NAME, detail);
        }
        Ok(failures) => {
            for failure in failures {
                let detail = format!(
                    "{failure}, ending with \"{}\"; no task is ready until it passes, so fix that first or correct `checks` in .squad/squad.toml",
                    text::tail(failure.output.trim(), 300)
                );
                report.add(Level::Warn, NAME, detail);
            }
        }
    }
    report
}
