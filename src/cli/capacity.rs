use std::path::Path;

use jiff::{Span, Timestamp, ZonedDateTime};
use serde_json::json;

use crate::error::{Error, Result};
use crate::runner::{Capacity, Reported, Zone};
use crate::standalone::models::settings_at;
use crate::ui;

#[derive(Debug, clap::Args)]
#[command(group(clap::ArgGroup::new("change").args(["percent", "clear"]).requires("engine")))]
pub struct Args {
    /// Such as claude or codex; without it, the current reports are listed
    #[arg(requires = "change")]
    engine: Option<String>,
    /// How much of its subscription is used, from 0 to 100
    #[arg(value_parser = parse_percent, allow_negative_numbers = true)]
    percent: Option<f64>,
    /// PERCENT is what is left, as Codex shows it
    #[arg(long, requires = "percent", conflicts_with = "clear")]
    left: bool,
    /// How long until the subscription resets, such as 90m or 3d
    #[arg(long = "for", value_name = "LENGTH", value_parser = parse_end, default_value = "5h", requires = "percent", conflicts_with = "clear")]
    until: Timestamp,
    /// Withdraw the engine's report
    #[arg(long)]
    clear: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').trim_end();
    let percent = number.replace(',', ".").parse().ok();
    let percent = percent.filter(|percent| (0.0..=100.0).contains(percent));
    percent.ok_or("expected a number from 0 to 100")
}

fn parse_end(length: &str) -> Result<Timestamp, &'static str> {
    let length = length.trim().parse::<Span>().ok();
    let length = length.filter(|it| it.is_positive());
    let end = length.and_then(|length| ZonedDateTime::now().checked_add(length).ok());
    let end = end.ok_or("expected a length such as 90m, 5h or 3d")?;
    Ok(end.timestamp())
}

pub fn run(here: &Path, args: &Args) -> Result<()> {
    if let Some(engine) = &args.engine {
        let used = |percent: f64| if args.left { 100.0 - percent } else { percent };
        let reported = args.percent.map(|percent| Reported {
            percent: (used(percent) * 100.0).round() / 100.0,
            until: args.until,
        });
        Capacity::report(&known_name(here, engine)?, reported)?;
    }
    let reports = Capacity::load()?.engines;
    if args.json {
        let describe = |(engine, it): (&String, &Reported)| json!({"engine": engine, "zone": Zone::of(it.percent), "percent": it.percent, "until": it.until});
        return ui::json(&reports.iter().map(describe).collect::<Vec<_>>());
    }
    if reports.is_empty() {
        return ui::line("No engine has a report. Give one as in `squad-oc capacity claude 80`.");
    }
    let rows = reports.into_iter().map(|(engine, report)| {
        let zone = Zone::of(report.percent).to_string();
        let until = ui::local_time(report.until, "%F %R");
        [engine, format!("{}%", report.percent), zone, until]
    });
    ui::table(["engine", "used", "zone", "until"], rows)
}

/// Engines are the user's own, so this works outside a project too.
fn known_name(here: &Path, typed: &str) -> Result<String> {
    let engines = settings_at(here)?.engines;
    let names: Vec<_> = engines.names().collect();
    let name = engines
        .names()
        .find(|it| it.eq_ignore_ascii_case(typed.trim()));
    name.map(String::from).ok_or_else(|| {
        let hint = format!("use one of {}", names.join(", "));
        Error::usage(format!("there is no engine `{typed}`")).hint(hint)
    })
}
