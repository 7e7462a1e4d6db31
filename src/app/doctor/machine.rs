//! The programs that the team needs.

use std::path::Path;
use std::time::Duration;

use tokio::process::Command;

use super::{Level, Report};
use crate::error::{Error, Result};
use crate::sys::{process, text};

/// The release of OpenCode that this program's tests run against.
const TESTED_OPENCODE: &str = "1.19.5";

pub async fn examine(report: &mut Report, here: &Path) {
    let opencode = on_path("opencode", "install it with `npm install -g opencode-ai`");
    if report
        .check(Level::Fail, "opencode", opencode, Clone::clone)
        .is_some()
    {
        let version = first_line("opencode", &["--version"], here).await;
        report.check(
            Level::Warn,
            "opencode version",
            version,
            |version| match version.as_str() {
                TESTED_OPENCODE => version.clone(),
                other => format!("{other} (squad-oc is tested with {TESTED_OPENCODE})"),
            },
        );
    }
    let own = on_path(
        "squad-oc",
        "put it there: agents run it to read their charters and to cast the team",
    );
    report.check(Level::Warn, "squad-oc", own, Clone::clone);
    let top = first_line("git", &["rev-parse", "--show-toplevel"], here).await;
    let top = top.map_err(|error| error.hint("tasks need one: install git and run `git init`"));
    report.check(Level::Warn, "git repository", top, Clone::clone);
}

fn on_path(program: &str, way_out: &str) -> Result<String> {
    let found = which::which(program).map_err(|_| Error::new("not on PATH").hint(way_out))?;
    Ok(found.display().to_string())
}

async fn first_line(program: &str, args: &[&str], folder: &Path) -> Result<String> {
    let mut command = Command::new(which::which(program)?);
    command.args(args).current_dir(folder);
    let output = process::capture(command, b"", Duration::from_secs(30)).await?;
    let line = |bytes: &[u8]| {
        text::abridge(
            String::from_utf8_lossy(bytes)
                .lines()
                .next()
                .unwrap_or_default(),
            300,
        )
    };
    if output.status.success() {
        Ok(line(&output.stdout))
    } else {
        Err(Error::new(format!(
            "`{program}` failed: {}",
            line(&output.stderr)
        )))
    }
}
