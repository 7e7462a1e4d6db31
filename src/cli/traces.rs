use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::sys::{files, text};
use crate::team::Project;
use crate::trace::{SpanFile, Trace, otlp};
use crate::ui;

const SHOWN: usize = 20;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The newest N traces, or N spans with --json; 0 is all [default: 20, and all for --export]
    #[arg(long, value_name = "N")]
    last: Option<usize>,
    /// Print the spans as JSON
    #[arg(long)]
    json: bool,
    /// Write OTLP JSON, without prompts or replies, to FILE; `-` is stdout
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "squad-traces.json")]
    export: Option<PathBuf>,
}

pub fn run(here: &Path, args: &Args) -> Result<()> {
    let file = SpanFile::of(&Project::find(here)?)?;
    let shown = Some(args.last.unwrap_or(SHOWN)).filter(|count| *count > 0);
    match &args.export {
        Some(target) if args.json && target == Path::new("-") => {
            return Err(
                Error::usage("--json and `--export -` both want stdout").hint("export to a file")
            );
        }
        Some(target) => export(&file, args.last.filter(|count| *count > 0), target)?,
        None if !args.json => return list(&file.traces(shown)?),
        None => {}
    }
    if args.json {
        ui::bytes((serde_json::to_string(&file.spans(shown)?)? + "\n").as_bytes())?;
    }
    Ok(())
}

fn export(file: &SpanFile, last: Option<usize>, target: &Path) -> Result<()> {
    if file.is_at(target) {
        return Err(
            Error::usage("the export would replace the spans themselves").hint("name another file"),
        );
    }
    if target != Path::new("-") && !otlp::may_replace(target)? {
        return Err(
            Error::new(format!("{} exists, and is not an export", target.display()))
                .hint("choose another name, or remove it first; `-` is stdout"),
        );
    }
    let traces = file.whole_traces(last)?;
    let document = serde_json::to_string(&otlp::document(&traces))? + "\n";
    if target == Path::new("-") {
        return ui::bytes(document.as_bytes());
    }
    files::write(target, document)?;
    let spans = text::count(traces.iter().map(|trace| trace.spans.len()).sum(), "span");
    let traces = text::count(traces.len(), "trace");
    ui::note(format_args!(
        "Exported {traces} ({spans}) to {}",
        target.display()
    ));
    Ok(())
}

fn list(traces: &[Trace]) -> Result<()> {
    if traces.is_empty() {
        ui::note("No traces yet; each task and each `squad-oc run` leaves one");
        return Ok(());
    }
    let zone = jiff::tz::TimeZone::system();
    let rows = traces.iter().map(|trace| {
        let (root, usage) = (trace.root(), trace.usage());
        [
            text::head(&root.trace_id, 8).into(),
            root.start
                .to_zoned_datetime(zone.clone())
                .strftime("%F %R")
                .to_string(),
            format!(
                "{:.1} s",
                root.end.duration_since(root.start).as_secs_f64().max(0.0)
            ),
            root.status.name().into(),
            usage.tokens.to_string(),
            usage.price(),
            text::abridge(&trace.subject(), 70),
        ]
    });
    ui::table(
        [
            "trace", "started", "took", "status", "tokens", "cost", "what",
        ],
        rows,
    )
}
