use std::time::Duration;

use super::list::{seconds, short_id, spend};
use crate::error::Result;
use crate::sys::{process, text};
use crate::team::Project;
use crate::trace::{self, Position, Row, Span, SpanFile, otlp};
use crate::ui;

const POLL: Duration = Duration::from_millis(500);

/// Prints `earlier`, then each span after `position` whose trace's id begins with `only`.
/// A lasting warning is printed only once; those in `warned` have been printed already.
pub async fn run(
    project: &Project,
    earlier: &[Span],
    mut position: Position,
    only: &str,
    json: bool,
    mut warned: Vec<String>,
) -> Result<()> {
    let mut interrupted = std::pin::pin!(process::interrupted()?);
    let file = SpanFile::of(project)?;
    earlier.iter().try_for_each(|span| print(span, json))?;
    ui::note("Following; Ctrl-C ends it");
    otlp::send_in_background(project);
    loop {
        tokio::select! {
            () = &mut interrupted => return Ok(()),
            () = tokio::time::sleep(POLL) => {}
        }
        // OpenCode's database may be busy or being upgraded, so a failure only warns.
        let warnings = trace::ingest(project).unwrap_or_else(|error| vec![error.to_string()]);
        let new = warnings.iter().filter(|warning| !warned.contains(warning));
        new.for_each(ui::warn);
        warned = warnings;
        let Some(mut reader) = file.read_from(&position)? else {
            continue;
        };
        while let Some((span, _)) = reader.next_span()? {
            otlp::send_in_background(project);
            if span.trace_id.starts_with(only) {
                print(&span, json)?;
            }
        }
        position = reader.position()?;
    }
}

fn print(span: &Span, json: bool) -> Result<()> {
    if span.is_open() {
        return Ok(());
    } else if json {
        return ui::json_line(span);
    }
    let row = Row::new(span, 0, span.start);
    let (ended, took) = (ui::local_time(span.end, "%T"), seconds(row.length_ms));
    let (trace, outcome, [tokens, cost]) = (short_id(span), span.outcome(), spend(&row));
    let what = text::one_line(&row.label);
    ui::line(format_args!(
        "{ended}  {trace}  {took:>8}  {outcome:<5}  {tokens:>8}  {cost:>8}  {what}"
    ))
}
