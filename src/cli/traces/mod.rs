mod export;
mod follow;
mod list;
mod show;

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::common::parse_id;
use crate::error::{Error, Result};
use crate::report::brief::parse_since;
use crate::sys::text;
use crate::task::TaskId;
use crate::team::Project;
use crate::trace::otlp::{self, Collector, Outbox};
use crate::trace::{self, History, Selection};
use crate::ui;

const SHOWN: usize = 20;

#[derive(Debug, clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// The newest N traces, or N spans with --json; 0 is all [default: 20, and all with --export, --since or --task]
    #[arg(long, value_name = "N")]
    last: Option<usize>,
    /// Only traces that ended since then: 12h, 3d, 22:00, 2026-03-01, today or yesterday
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<Timestamp>,
    /// Only this task's trace
    #[arg(long, value_name = "ID", value_parser = parse_id)]
    task: Option<TaskId>,
    /// Print the spans as JSON; with --follow, one a line
    #[arg(long)]
    json: bool,
    /// Keep printing spans as they end
    #[arg(long, short)]
    follow: bool,
    /// Write OTLP JSON, without prompts or replies, to FILE; `-` is stdout
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "squad-traces.json")]
    export: Option<PathBuf>,
    /// Send every unsent span to your OTLP collector, and fail if it does not accept them
    #[arg(long, conflicts_with_all = ["last", "since", "task", "follow", "export"])]
    push: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Draw one trace as a waterfall
    Show(show::Args),
}

pub async fn run(here: &Path, args: &Args) -> Result<()> {
    let project = Project::find(here)?;
    if args.export.as_deref() == Some(Path::new("-")) && (args.json || args.follow) {
        let other = if args.json { "--json" } else { "--follow" };
        let message = format!("{other} and `--export -` both want stdout");
        return Err(Error::usage(message).hint("export to a file"));
    }
    let outbox = Collector::configured()?.map(|collector| Outbox::new(&project, collector));
    let outbox = outbox.transpose()?;
    if outbox.is_none() && !args.follow {
        otlp::warn_of_committed_endpoint(&project)?;
    }
    // If new spans cannot be read in, the stored ones are shown before the error.
    ui::busy("Reading what is new");
    let (warnings, ingested) = match trace::ingest(&project) {
        Ok(warnings) => (warnings, Ok(())),
        Err(error) => (Vec::new(), Err(error)),
    };
    warnings.iter().for_each(ui::warn);
    match &args.command {
        Some(Command::Show(args)) => show::run(&project, args).await?,
        None if args.push => return push(outbox, args.json).await.and(ingested),
        None if args.follow => {
            ingested?;
            return args.follow(&project, warnings).await;
        }
        None => args.report(&project).await?,
    }
    if let Some(mut outbox) = outbox {
        ui::busy(&format!("Sending spans to {}", outbox.address()));
        outbox.try_once().await.unwrap_or_else(ui::warn);
    }
    ingested
}

impl Args {
    async fn report(&self, project: &Project) -> Result<()> {
        let (mut history, selection) = self.open(project).await?;
        if self.json {
            ui::json_line(&self.spans(project, &mut history, selection)?)
        } else if self.export.is_none() {
            list::traces(&mut history, &selection)
        } else {
            Ok(())
        }
    }

    async fn follow(&self, project: &Project, warned: Vec<String>) -> Result<()> {
        let (mut history, selection) = self.open(project).await?;
        let (from, only) = (history.position()?, selection.id.clone());
        let earlier = self.spans(project, &mut history, selection)?;
        drop(history);
        follow::run(project, &earlier, from, &only, self.json, warned).await
    }

    /// Does the export, if one is asked for, and returns what is to be printed.
    async fn open(&self, project: &Project) -> Result<(History, Selection)> {
        let mut history = History::open(project)?;
        let mut selection = Selection {
            last: self.last.filter(|count| *count > 0),
            since: self.since,
            id: String::new(),
        };
        if let Some(task) = self.task {
            selection.id = show::trace_of_task(project, task).await?;
        }
        if let Some(target) = &self.export {
            export::run(project, &mut history, &selection, target)?;
        }
        if self.last.is_none() && !self.is_narrowed() {
            selection.last = Some(SHOWN);
        }
        Ok((history, selection))
    }

    fn is_narrowed(&self) -> bool {
        self.since.is_some() || self.task.is_some()
    }

    /// The selected spans. Here `selection.last` counts spans, not traces.
    fn spans(
        &self,
        project: &Project,
        history: &mut History,
        selection: Selection,
    ) -> Result<Vec<trace::Span>> {
        let count = selection.last.unwrap_or(usize::MAX);
        if !self.is_narrowed() {
            return trace::SpanFile::of(project)?.last_spans(count, &history.position()?);
        }
        let mut spans = Vec::new();
        for trace in history.traces(history.select(&selection)?) {
            spans.extend(trace?.spans);
        }
        spans.sort_by_key(|span| span.end);
        Ok(spans.split_off(spans.len().saturating_sub(count)))
    }
}

async fn push(outbox: Option<Outbox>, json: bool) -> Result<()> {
    let mut outbox = outbox.ok_or_else(|| {
        Error::new("there is no collector to send to").hint(
            "set OTEL_EXPORTER_OTLP_ENDPOINT, or run `squad-oc config set --user otlp.endpoint URL`",
        )
    })?;
    let address = outbox.address();
    ui::busy(&format!("Sending spans to {address}"));
    outbox.insist().await?;
    if json {
        return ui::json(&serde_json::json!({"collector": address, "sent": outbox.sent}));
    }
    let sent = text::count(outbox.sent, "span");
    ui::line(format_args!("Sent {sent} to {address}; none is waiting"))
}
