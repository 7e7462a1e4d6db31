use super::list::{seconds, spend};
use crate::cli::common::parse_id;
use crate::error::{Error, Result};
use crate::sys::text;
use crate::task::TaskId;
use crate::team::Project;
use crate::trace::{History, Row, Selection, Trace};
use crate::ui;
use crate::workspace::Workspace;

const BAR_CELLS: u64 = 32;
const DEEPEST_INDENT: usize = 12;
/// A shorter word is a task's number, even if some trace's id begins so.
const SHORTEST_TRACE_ID: usize = 6;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A task's number, or the first six or more digits of a trace's id
    #[arg(value_name = "ID")]
    id: String,
    /// Print the rows as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(project: &Project, args: &Args) -> Result<()> {
    let trace = find(project, &args.id).await?;
    let waterfall = trace.waterfall();
    if args.json {
        return ui::json(&waterfall);
    }
    let (id, start) = (&waterfall.trace, ui::local_time(waterfall.start, "%F %T"));
    let subject = text::abridge(&text::one_line(&trace.subject()), 100);
    ui::line(format_args!("{subject}\nTrace {id}, started {start}\n"))?;
    let rows = waterfall.rows.iter().map(|row| {
        let (indent, [tokens, cost]) = ("· ".repeat(row.depth.min(DEEPEST_INDENT)), spend(row));
        let error = row.error.as_deref().unwrap_or("failed");
        [
            indent + &text::abridge(&row.label, 40),
            bar(row, waterfall.length_ms),
            seconds(row.length_ms),
            tokens,
            cost,
            text::abridge(if row.failed { error } else { "" }, 60),
        ]
    });
    ui::table(["span", "when", "took", "tokens", "cost", "error"], rows)
}

/// At least one cell, so that every span can be placed.
fn bar(row: &Row, whole: u64) -> String {
    let cell = |time: u64| time * BAR_CELLS / whole.max(1);
    let first = cell(row.offset_ms).min(BAR_CELLS - 1);
    let filled = first..cell(row.offset_ms + row.length_ms).max(first + 1);
    let fill = if row.failed { '▒' } else { '█' };
    let cells = (0..BAR_CELLS).map(|cell| if filled.contains(&cell) { fill } else { '─' });
    cells.collect()
}

async fn find(project: &Project, word: &str) -> Result<Trace> {
    let mut history = History::open(project)?;
    let selection = Selection {
        id: word.to_lowercase(),
        last: Some(2),
        since: None,
    };
    let matches = match word.len() {
        SHORTEST_TRACE_ID.. => history.select(&selection)?,
        _ => Vec::new(),
    };
    let missing = |message| Error::new(message).hint("`squad-oc traces` lists the ids");
    let id = match (&matches[..], parse_id(word)) {
        ([id], _) => id.clone(),
        ([], Ok(task)) => trace_of_task(project, task).await?,
        ([], Err(_)) => return Err(missing(format!("there is no trace `{word}`"))),
        _ => {
            return Err(Error::usage(format!("several traces begin with `{word}`"))
                .hint("give more digits; `squad-oc traces --json` has them all"));
        }
    };
    let found = history.trace(&id)?;
    found.ok_or_else(|| missing(format!("task {word} has no spans yet")))
}

pub async fn trace_of_task(project: &Project, task: TaskId) -> Result<String> {
    let workspace = Workspace::open(project.clone()).await?;
    Ok(workspace.ledger.get(task)?.trace)
}
