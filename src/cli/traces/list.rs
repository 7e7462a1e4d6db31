use crate::error::Result;
use crate::sys::text;
use crate::trace::{History, Row, Selection, Span};
use crate::ui;

pub fn traces(history: &mut History, selection: &Selection) -> Result<()> {
    let mut rows = Vec::new();
    for trace in history.traces(history.select(selection)?) {
        let trace = trace?;
        let root = trace.root();
        let mut row = Row::new(root, 0, root.start);
        row.usage = trace.usage();
        let [tokens, cost] = spend(&row);
        let cells = [
            short_id(root).into(),
            ui::local_time(root.start, "%F %R"),
            seconds(row.length_ms),
            root.outcome().into(),
            tokens,
            cost,
            text::abridge(&trace.subject(), 70),
        ];
        rows.push((root.start, cells));
    }
    if rows.is_empty() {
        ui::note(match selection.since.is_none() && selection.id.is_empty() {
            true => "No traces yet; each task, `squad-oc run` and turn in OpenCode leaves one",
            false => "No trace matches",
        });
        return Ok(());
    }
    rows.sort_by_key(|(start, _)| *start);
    let header = [
        "trace", "started", "took", "status", "tokens", "cost", "what",
    ];
    ui::table(header, rows.into_iter().map(|(_, cells)| cells))
}

pub fn short_id(span: &Span) -> &str {
    text::head(&span.trace_id, 8)
}

pub fn seconds(milliseconds: u64) -> String {
    format!("{:.1} s", milliseconds as f64 / 1000.0)
}

/// The cells for tokens and cost, empty where no model was called.
pub fn spend(row: &Row) -> [String; 2] {
    match row.usage {
        usage if usage.tokens > 0 => [usage.tokens.to_string(), usage.price()],
        usage if usage.unpriced || usage.cost.is_some() => ["unmeasured".into(), usage.price()],
        _ => Default::default(),
    }
}
