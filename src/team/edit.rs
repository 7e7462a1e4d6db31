//! Edits to a Markdown table that keep every other byte. After each edit, parse the file again.

use super::markdown::{Cell, Row, Table};
use crate::sys::document::Document;

/// `cells` are Markdown, already escaped.
pub fn append_row(document: &mut Document, table: &Table, cells: &[String]) {
    let row = format!("{}| {} |", document.newline(), cells.join(" | "));
    document.text.insert_str(table.last_row().range.end, &row);
}

/// The inverse of [`append_row`].
pub fn remove_row(document: &mut Document, row: &Row) {
    let before = &document.text[..row.range.start];
    let before = before
        .strip_suffix("\r\n")
        .or(before.strip_suffix(['\n', '\r']));
    let start = before.map_or(row.range.start, str::len);
    document.text.replace_range(start..row.range.end, "");
}

/// Lengthens a row that is too short to have `column`.
pub fn set_cell(document: &mut Document, row: &Row, column: usize, markdown: &str) {
    let text = &mut document.text;
    match row.cells.get(column).map(|cell| cell.range.clone()) {
        // Without a closing pipe an empty last cell is no cell, so its own pipe goes too.
        Some(cell) if markdown.is_empty() && column > 1 && cell.end == row.range.end => {
            text.replace_range(cell.start - 1..cell.end, "");
        }
        Some(cell) => text.replace_range(cell, &format!(" {markdown} ")),
        None => {
            let end = row.cells.last().map_or(row.range.end, |it| it.range.end);
            let skipped = "|  ".repeat(column - row.cells.len());
            text.insert_str(end, &format!("{skipped}| {markdown} "));
        }
    }
}

/// Replaces the first `old` in a cell, keeping the markup around it.
pub fn replace_in_cell(
    document: &mut Document,
    row: &Row,
    column: Option<usize>,
    old: &str,
    new: &str,
) {
    if let Some(cell) = row.cell(column) {
        let replaced = document.text[cell.range.clone()].replacen(old, new, 1);
        document.text.replace_range(cell.range.clone(), &replaced);
    }
}

/// Four dashes mark a column that [`append_column`] made. People type three, and formatters as many
/// as the title has letters.
const OWN_RULE: &str = "----";

/// Rows that are already short, or have no closing pipe, stay as they are.
pub fn append_column(document: &mut Document, table: &Table, title: &str) {
    let column = table.header.cells.len();
    for row in table.rows.iter().rev() {
        if row.cells.len() == column && row.cells[column - 1].range.end < row.range.end {
            set_cell(document, row, column, "");
        }
    }
    if let Some(separator) = &table.separator {
        set_cell(document, separator, separator.cells.len(), OWN_RULE);
    }
    set_cell(document, &table.header, column, title);
}

/// The inverse of [`append_column`], if that made `column` and no row but `last_user` uses it.
pub fn remove_column(
    document: &mut Document,
    table: &Table,
    column: usize,
    last_user: &Row,
) -> bool {
    let rule = table.separator.as_ref().and_then(|row| row.cells.last());
    let is_own = column + 1 == table.header.cells.len()
        && rule.is_some_and(|rule| document.text[rule.range.clone()] == format!(" {OWN_RULE} "));
    let is_used = |row: &Row| {
        let mut cells = row.cells.iter().skip(column);
        row.line != last_user.line && cells.any(|cell| !cell.source.is_empty())
    };
    if column == 0 || !is_own || table.rows.iter().any(is_used) {
        return false;
    }
    let rows = table.rows.iter().rev().chain(&table.separator);
    for row in rows.chain([&table.header]) {
        if let Some(Cell { range, .. }) = row.cells.get(column) {
            document.text.replace_range(range.start - 1..range.end, "");
        }
    }
    true
}

/// Adds `block`, which has `\n` between its lines, after a blank line at the end.
pub fn append_block(document: &mut Document, block: &str) {
    document.text += &spaced(document, block);
}

/// The inverse of [`append_block`]. Does nothing unless the text ends with exactly that block.
pub fn remove_block(document: &mut Document, block: &str) {
    let ending = spaced(document, block);
    if let Some(rest) = document.text.strip_suffix(&ending) {
        document.text.truncate(rest.len());
    }
}

fn spaced(document: &Document, block: &str) -> String {
    let text = if document.text.ends_with('\n') {
        format!("\n{block}\n")
    } else {
        format!("\n\n{block}")
    };
    text.replace('\n', document.newline())
}
