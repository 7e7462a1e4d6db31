//! The tables of a Markdown file, with the place of every cell so that it can be edited in place.
//!
//! Rows that a strict reader would drop are kept: those after a blank line, and those of a table
//! whose separator is missing or too short.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use crate::sys::text;

#[derive(Debug, Clone)]
pub struct Table {
    /// The headings above it in lower case, outermost first, without the file's title.
    pub headings: Vec<String>,
    pub header: Row,
    pub separator: Option<Row>,
    pub rows: Vec<Row>,
}

#[derive(Debug, Clone)]
pub struct Row {
    /// Counted from 1.
    pub line: usize,
    /// Without the line ending.
    pub range: Range<usize>,
    pub cells: Vec<Cell>,
}

#[derive(Debug, Clone, Default)]
pub struct Cell {
    /// Everything between the two pipes.
    pub range: Range<usize>,
    /// As typed, trimmed.
    pub source: String,
    /// Without markup.
    pub text: String,
    pub link: Option<String>,
}

impl Table {
    /// The first column titled one of `titles`, which are tried in order.
    pub fn column(&self, titles: &[&str]) -> Option<usize> {
        let found: Vec<String> = self.titles().collect();
        let position = |title: &&str| found.iter().position(|found| found == title);
        titles.iter().find_map(position)
    }

    /// Each column's title, as lower-case words.
    pub fn titles(&self) -> impl Iterator<Item = String> {
        let cells = self.header.cells.iter();
        cells.map(|cell| words(&cell.text).collect::<Vec<_>>().join(" "))
    }

    /// Whether a heading above it has one of the words in `any_of`.
    pub fn is_under(&self, any_of: &str) -> bool {
        let mut found = self.headings.iter().flat_map(|heading| words(heading));
        found.any(|word| is_among(any_of, &word))
    }

    pub fn last_row(&self) -> &Row {
        let last = self.rows.last().or(self.separator.as_ref());
        last.unwrap_or(&self.header)
    }
}

impl Row {
    pub fn cell(&self, column: Option<usize>) -> Option<&Cell> {
        self.cells.get(column?)
    }

    pub fn text(&self, column: Option<usize>) -> &str {
        self.cell(column).map_or("", |cell| &cell.text)
    }

    fn is_separator(&self) -> bool {
        let is_rule = |cell: &Cell| {
            cell.source.contains('-') && cell.source.chars().all(|c| matches!(c, '-' | ':' | ' '))
        };
        self.cells.iter().all(is_rule)
    }
}

/// The runs of letters and digits in `text`, in lower case.
pub fn words(text: &str) -> impl Iterator<Item = String> {
    let parts = text.split(|c: char| !c.is_alphanumeric());
    parts.filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// Whether `word` is one of those in `list`, which has spaces between them.
pub fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub fn tables(source: &str) -> Vec<Table> {
    // A lone CR also ends a line. Replacing it with LF moves no offset.
    let lines = source.split("\r\n").map(|line| line.replace('\r', "\n"));
    let source = &lines.collect::<Vec<_>>().join("\r\n");
    let mut tables: Vec<Table> = Vec::new();
    let mut headings: Vec<(HeadingLevel, String)> = Vec::new();
    let mut same_section = false;
    let (mut line, mut counted) = (1, 0);
    for (event, range) in Parser::new_ext(source, Options::ENABLE_TABLES).into_offset_iter() {
        let mut is_table = match event {
            Event::Start(Tag::Table(_)) => true,
            Event::Start(Tag::Paragraph) => false,
            Event::Start(Tag::Heading { level, .. }) => {
                let is_title = level == HeadingLevel::H1 && counted == 0 && headings.is_empty();
                let heading = if is_title { "" } else { &source[range] };
                headings.retain(|(outer, _)| *outer < level);
                headings.push((level, heading.to_lowercase()));
                same_section = false;
                continue;
            }
            _ => continue,
        };
        let mut rows = Vec::new();
        let mut start = range.start;
        let mut texts = source[range].split_inclusive('\n').peekable();
        while let Some(text) = texts.next() {
            is_table |= texts.peek().is_some_and(|next| is_separator_line(next));
            if text.trim_start().starts_with('|') || is_table && text.contains('|') {
                line += source[counted..start].matches('\n').count();
                counted = start;
                rows.push(row(text.trim_end_matches(['\r', '\n']), start, line));
            }
            start += text.len();
        }
        let mut rows = rows.into_iter().peekable();
        while let Some(row) = rows.next() {
            let separator = rows.next_if(Row::is_separator);
            match tables.last_mut() {
                Some(table) if same_section && separator.is_none() => {
                    if row.cells.iter().any(|cell| !cell.text.is_empty()) && !row.is_separator() {
                        table.rows.push(row);
                    }
                }
                _ => tables.push(Table {
                    headings: headings.iter().map(|(_, text)| text.clone()).collect(),
                    header: row,
                    separator,
                    rows: Vec::new(),
                }),
            }
            same_section = true;
        }
    }
    tables
}

/// Below a header, this starts a table even in the middle of a paragraph.
fn is_separator_line(text: &str) -> bool {
    text.contains('|') && text.contains('-') && text.chars().all(|c| "|-: \t\r\n".contains(c))
}

fn row(text: &str, start: usize, line: usize) -> Row {
    let pipes = text.match_indices('|').map(|(at, _)| at);
    let pipes = pipes.filter(|at| !text[..*at].ends_with('\\'));
    let mut ranges = Vec::new();
    let mut from = 0;
    for end in pipes.chain([text.len()]) {
        let is_margin = (from == 0 || end == text.len())
            && text[from..end].trim_matches(['>', ' ', '\t']).is_empty();
        if !is_margin {
            ranges.push(from..end);
        }
        from = end + 1;
    }
    let cell = |range: Range<usize>| cell(&text[range.clone()], start + range.start);
    Row {
        line,
        range: start..start + text.len(),
        cells: ranges.into_iter().map(cell).collect(),
    }
}

fn cell(typed: &str, start: usize) -> Cell {
    let mut cell = Cell {
        range: start..start + typed.len(),
        source: typed.trim().to_owned(),
        ..Cell::default()
    };
    if !typed.contains(['*', '_', '`', '[', '\\', '<', '&', '~']) {
        cell.text = text::one_line(typed);
        return cell;
    }
    // The leading pipe keeps text such as `- a` or `# a` from being read as a block.
    let inline = format!("| {}", cell.source);
    let mut plain = String::new();
    for event in Parser::new_ext(&inline, Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Text(text) | Event::Code(text) => plain += &text,
            Event::InlineHtml(_) => plain.push(' '),
            Event::Start(Tag::Link { dest_url, .. }) => cell.link = Some(dest_url.into_string()),
            Event::End(TagEnd::Paragraph) => break,
            _ => {}
        }
    }
    cell.text = text::one_line(&plain[1..]);
    cell
}

/// `text` as the content of one cell, which reads back as the same words.
pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text::one_line(text).chars() {
        if matches!(c, '|' | '\\' | '*' | '_' | '`' | '[' | '<' | '~')
            || c == '&' && text.contains(';')
        {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
