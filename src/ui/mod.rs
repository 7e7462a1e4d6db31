//! The terminal. Results go to stdout and everything else to stderr, and no text that passes
//! through here can carry an escape code.

mod busy;
pub mod log;
mod prompt;

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::error::{Context, Error, Kind, Result};

pub use busy::{busy, idle};
pub use prompt::{ask, confirm, confirm_async, is_interactive};

/// Writes `text` and a newline to stdout.
pub fn line(text: impl Display) -> Result<()> {
    write(&format!("{text}\n"))
}

/// Writes `text` to stdout at once, adding nothing.
pub fn write(text: &str) -> Result<()> {
    bytes(printable(text).as_bytes())
}

pub fn json(value: &impl Serialize) -> Result<()> {
    bytes((serde_json::to_string_pretty(value)? + "\n").as_bytes())
}

/// Like [`json`], on one line.
pub fn json_line(value: &impl Serialize) -> Result<()> {
    bytes((serde_json::to_string(value)? + "\n").as_bytes())
}

/// Writes data for another program to stdout, unchanged.
pub fn bytes(data: &[u8]) -> Result<()> {
    idle();
    let mut stdout = io::stdout().lock();
    match stdout.write_all(data).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            Err(Error::of_kind(Kind::ClosedPipe, "stdout was closed"))
        }
        written => written.context(|| "cannot write to stdout"),
    }
}

/// Writes aligned columns to stdout.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Result<()> {
    let rows = rows.into_iter().map(Vec::from);
    columns(header.map(String::from).into(), rows, 0..0)
}

/// Like [`table`], with the columns of `numbers` aligned to the right. A row may end early.
pub fn columns(
    header: Vec<String>,
    rows: impl Iterator<Item = Vec<String>>,
    numbers: std::ops::Range<usize>,
) -> Result<()> {
    let tidy = |cell: &String| crate::sys::text::one_line(&printable(cell));
    let header = header.iter().map(|name| name.to_uppercase()).collect();
    let rows = std::iter::once(header).chain(rows);
    let rows: Vec<Vec<_>> = rows.map(|row| row.iter().map(tidy).collect()).collect();
    let widest = |column| {
        let cells = rows.iter().filter_map(|row| row.get(column));
        cells.fold(0, |max, cell: &String| max.max(cell.width()))
    };
    let widths: Vec<_> = (0..rows[0].len()).map(widest).collect();
    let pad = |(column, cell): (usize, &String)| {
        let gap = " ".repeat(widths[column] - cell.width());
        match numbers.contains(&column) {
            true => gap + cell,
            false => cell.clone() + &gap,
        }
    };
    let mut text = String::new();
    for row in &rows {
        let padded: Vec<_> = row.iter().enumerate().map(pad).collect();
        text += padded.join("  ").trim_end();
        text.push('\n');
    }
    write(&text)
}

/// Progress or advice, on stderr.
pub fn note(text: impl Display) {
    idle();
    // With stderr gone there is nowhere left to report that.
    let _ = writeln!(io::stderr(), "{}", printable(&text.to_string()));
}

/// A warning, on stderr and in the log.
pub fn warn(text: impl Display) {
    tracing::warn!("{text}");
    note(format_args!("warning: {text}"));
}

/// The error that ends a command, on stderr and in the log.
pub fn report(error: &Error) {
    tracing::error!("{error}");
    note(format_args!("error: {}", error.message));
    for cause in &error.causes {
        note(format_args!("  caused by: {cause}"));
    }
    if let Some(hint) = &error.hint {
        note(format_args!("\nhint: {hint}"));
    }
}

/// `time` in the user's time zone. `format` is that of `strftime`.
pub fn local_time(time: Timestamp, format: &str) -> String {
    let time = TimeZone::system().to_datetime(time);
    time.strftime(format).to_string()
}

/// `text` without the control characters that a terminal would obey.
pub fn printable(text: &str) -> Cow<'_, str> {
    let obeyed = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    if text.contains(obeyed) {
        text.replace(obeyed, "").into()
    } else {
        text.into()
    }
}
