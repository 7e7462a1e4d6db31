use std::path::Path;

use serde_json::json;

use crate::error::{Error, Result};
use crate::report::doctor::{self, Level};
use crate::sys::text;
use crate::ui;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Leave out the slow parts: listing models, asking GitHub and running the team's checks
    #[arg(long)]
    quick: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(here: &Path, args: &Args) -> Result<()> {
    ui::busy("Checking the setup; --quick skips the models, GitHub and the team's checks");
    let report = doctor::examine(here, args.quick).await;
    if args.json {
        ui::json(&json!({ "ok": report.failures() == 0, "checks": report.findings }))?;
    } else {
        for finding in &report.findings {
            let mark = match finding.level {
                Level::Ok => "OK  ",
                Level::Note => "NOTE",
                Level::Warn => "WARN",
                Level::Fail => "FAIL",
            };
            let detail = text::one_line(&finding.detail);
            ui::line(format_args!("[{mark}] {}: {detail}", finding.name))?;
        }
    }
    match report.failures() {
        0 => Ok(()),
        failures => Err(Error::new(
            text::count(failures, "required check") + " failed",
        )),
    }
}
