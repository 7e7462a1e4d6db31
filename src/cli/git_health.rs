use std::path::Path;

use crate::error::Result;
use crate::git::Repository;
use crate::report::git_health::{self, Check};
use crate::sys::text;
use crate::ui;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Look only at this; repeatable
    #[arg(long, value_name = "WHAT", value_delimiter = ',', ignore_case = true)]
    check: Vec<Check>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(here: &Path, args: &Args) -> Result<()> {
    let health = git_health::examine(&Repository::open(here).await?, &args.check).await?;
    if args.json {
        return ui::json(&health);
    }
    let mut report = String::new();
    for (title, lines) in health.sections() {
        report += &format!("{title}\n");
        report.extend(lines.iter().map(|it| format!("  {}\n", text::one_line(it))));
        report.push('\n');
    }
    ui::line(report + &text::count(health.total_issues, "issue"))
}
