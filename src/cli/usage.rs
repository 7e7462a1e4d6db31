use std::path::Path;

use clap::ValueEnum;
use jiff::Timestamp;

use crate::error::Result;
use crate::report::brief::parse_since;
use crate::report::usage::{self, By, Figures, Report, Row, thousands};
use crate::sys::text;
use crate::team::Project;
use crate::ui;

const TOKEN_COLUMNS: [&str; 5] = ["fresh", "cached", "cache_write", "output", "reasoning"];

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Group the rows by this; combine several as in day,model
    #[arg(
        long,
        value_name = "WHAT",
        value_delimiter = ',',
        ignore_case = true,
        default_value = "day"
    )]
    by: Vec<By>,
    /// Count from then on: 12h, 7d, 22:00, 2026-03-01, today or yesterday
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<Timestamp>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print the rows as CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

pub fn run(here: &Path, args: &Args) -> Result<()> {
    let by = args.by.iter().enumerate();
    let by = by.filter(|(place, what)| !args.by[..*place].contains(what));
    let by: Vec<By> = by.map(|(_, what)| *what).collect();
    let report = usage::report(&Project::find(here)?, args.since, &by)?;
    report.problems.iter().for_each(ui::warn);
    match (args.json, args.csv) {
        (true, _) => ui::json(&report),
        (_, true) => print_csv(&report),
        _ => print_table(&report),
    }
}

fn has_titles(by: &[By]) -> bool {
    by.contains(&By::Task) || by.contains(&By::Conversation)
}

fn headings(by: &[By], figures: &[&str]) -> Vec<String> {
    let names = by.iter().filter_map(By::to_possible_value);
    let mut headings: Vec<_> = names.map(|name| name.get_name().to_owned()).collect();
    let rest = ["calls"].iter().chain(&TOKEN_COLUMNS).chain(figures);
    headings.extend(rest.map(ToString::to_string));
    headings.extend(has_titles(by).then(|| "title".into()));
    headings
}

fn label(row: &Row, what: By) -> Option<String> {
    match what {
        By::Day => row.day.map(|day| day.to_string()),
        By::Member => row.member.clone(),
        By::Model => row.model.clone(),
        By::Engine => row.engine.clone(),
        By::Task => row.task.map(|id| id.to_string()),
        By::Conversation => row.conversation.clone(),
    }
}

/// The calls, then the tokens in the order of [`TOKEN_COLUMNS`].
fn counts(figures: &Figures) -> impl Iterator<Item = Option<u64>> {
    let tokens = figures.tokens.as_ref();
    let tokens = tokens.map(|it| [it.fresh, it.cached, it.cache_write, it.output, it.reasoning]);
    let tokens = tokens.map_or([None; 5], |tokens| tokens.map(Some));
    [Some(figures.calls.into())].into_iter().chain(tokens)
}

fn print_table(report: &Report) -> Result<()> {
    let line = |mut cells: Vec<String>, figures: &Figures, title: Option<&str>| {
        cells.resize(report.by.len(), String::new());
        cells.extend(counts(figures).map(|count| count.map_or("?".into(), thousands)));
        cells.push(figures.price.clone());
        cells.extend(title.map(|title| text::abridge(title, 60)));
        cells
    };
    let rows = report.rows.iter().map(|row| {
        let labels = report.by.iter().map(|what| label(row, *what));
        let labels =
            labels.map(|label| label.filter(|it| !it.is_empty()).unwrap_or("(none)".into()));
        line(labels.collect(), &row.figures, row.title.as_deref())
    });
    if report.rows.is_empty() {
        ui::line("No model calls were found for this project.")?;
    } else {
        let total = line(vec!["total".into()], &report.total, None);
        let numbers = report.by.len()..report.by.len() + 1 + TOKEN_COLUMNS.len();
        let headings = headings(&report.by, &["cost"]);
        ui::columns(headings, rows.chain([total]), numbers)?;
    }
    let budget = report.budget.phrases().join(", ");
    let findings = report.findings().join("\n");
    ui::line(format_args!("\n{findings}\nTasks' budget today: {budget}"))
}

/// An unknown figure is an empty cell.
fn print_csv(report: &Report) -> Result<()> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    let last_columns = ["cost", "unpriced_calls", "unmeasured_calls"];
    csv.write_record(headings(&report.by, &last_columns))?;
    for row in &report.rows {
        let (figures, labels) = (&row.figures, report.by.iter().map(|what| label(row, *what)));
        let mut cells: Vec<_> = labels.map(|label| label.map(spreadsheet_safe)).collect();
        cells.extend(counts(figures).map(|count| Some(count?.to_string())));
        cells.push(figures.cost.map(|usd| usd.to_string()));
        cells.extend(
            [figures.unpriced_calls, figures.unmeasured_calls].map(|it| Some(it.to_string())),
        );
        cells.extend(has_titles(&report.by).then(|| row.title.clone().map(spreadsheet_safe)));
        csv.write_record(cells.into_iter().map(Option::unwrap_or_default))?;
    }
    ui::bytes(&csv.into_inner()?)
}

/// A spreadsheet runs a cell that begins like a formula, and some split cells at a semicolon.
fn spreadsheet_safe(cell: String) -> String {
    let cell = text::one_line(&ui::printable(&cell));
    let defuse = |piece: &str| {
        let start = piece.trim_start_matches([' ', '"']);
        let is_formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        format!("{}{piece}", if is_formula { "'" } else { "" })
    };
    cell.split_inclusive(';').map(defuse).collect()
}
