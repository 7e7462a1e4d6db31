//! Cutting entries into pieces small enough to rank and to quote.

use super::entry::{self, Entry, Status};
use super::source::Kind;
use crate::sys::text;

const ENTRY_BYTES: usize = 2400;
/// Loose notes are a list of unrelated lessons, so few of them go together.
const NOTES_BYTES: usize = 600;
const TITLE_BYTES: usize = 200;

#[derive(Debug, Clone, serde::Serialize)]
pub struct Passage {
    /// The id of the entry that this is a piece of.
    pub id: String,
    pub path: String,
    pub line: u32,
    pub title: String,
    pub date: Option<String>,
    pub standing: bool,
    pub text: String,
}

impl std::fmt::Display for Passage {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { id, title, .. } = self;
        let mark = if self.standing { " [standing]" } else { "" };
        let place = format!("{}:{}", self.path, self.line);
        writeln!(formatter, "{id}{mark} {title} ({place})")?;
        let mut lines = self.text.lines();
        lines.try_for_each(|line| writeln!(formatter, "    {line}"))
    }
}

/// What `source` says that is still in force.
pub fn passages(path: &str, kind: Kind, source: &str) -> Vec<Passage> {
    let mut passages = Vec::new();
    let (mut line, mut counted) = (1, 0);
    for entry in kind.entries(source) {
        if matches!(entry.status, Status::Superseded | Status::Sample) {
            continue;
        }
        let id = entry.id(source);
        for (start, piece) in pieces(&entry, source) {
            line += source[counted..start].matches('\n').count() as u32;
            counted = start;
            passages.push(Passage {
                id: id.clone(),
                path: path.to_owned(),
                line,
                title: text::abridge(&tidy(&entry.title), TITLE_BYTES),
                date: entry.date.map(|date| date.to_string()),
                standing: entry.status == Status::Standing,
                text: piece,
            });
        }
    }
    passages
}

/// Each piece with the offset at which it starts. An entry that is only a title has an empty one.
fn pieces(entry: &Entry, source: &str) -> Vec<(usize, String)> {
    let mut pieces = vec![(entry.range.start, String::new())];
    let mut offset = entry.body_start;
    for line in entry.body(source).split_inclusive('\n') {
        let start = offset;
        offset += line.len();
        if !entry::says_something(line) {
            continue;
        }
        let line = tidy(line.trim_end()) + "\n";
        let is_long = line.len() > ENTRY_BYTES;
        for part in line.split_inclusive(|c| is_long && matches!(c, ' ' | '。')) {
            let part = text::head(part, ENTRY_BYTES);
            // An indented line continues the one above, so it may run over the smaller limit.
            let is_new_note = entry.is_container && !line.starts_with(' ');
            let room = if is_new_note {
                NOTES_BYTES
            } else {
                ENTRY_BYTES
            };
            match pieces.last_mut() {
                Some((_, piece)) if piece.is_empty() || piece.len() + part.len() <= room => {
                    piece.push_str(part);
                }
                _ => pieces.push((start, part.to_owned())),
            }
        }
    }
    pieces.retain(|(_, piece)| !(entry.is_container && piece.is_empty()));
    pieces
}

/// Some real files hold control bytes.
fn tidy(line: &str) -> String {
    line.replace(|c: char| c.is_control() && c != '\t', "")
}
