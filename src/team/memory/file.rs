//! One memory file, open for editing. What is not edited keeps its bytes.

use std::path::Path;

use super::entry::{Entry, Status};
use super::source::Kind;
use crate::error::Result;
use crate::sys::changes::Changes;
use crate::sys::document::Document;

pub struct MemoryFile<'a> {
    pub team: &'a Path,
    pub path: &'a str,
    pub document: Document,
}

impl<'a> MemoryFile<'a> {
    /// A file that does not exist is empty.
    pub fn open(changes: &Changes, team: &'a Path, path: &'a str) -> Result<Self> {
        let bytes = changes.read(team, path)?.unwrap_or_default();
        let document = Document::parse(&bytes, &team.join(path))?;
        Ok(Self {
            team,
            path,
            document,
        })
    }

    pub fn text(&self) -> &str {
        &self.document.text
    }

    pub fn kind(&self) -> Kind {
        Kind::of(self.path).unwrap_or(Kind::Notes)
    }

    pub fn entries(&self) -> Vec<Entry> {
        self.kind().entries(self.text())
    }

    /// Puts `block` at the offset `at`, with an empty line on each side of it.
    pub fn insert(&mut self, at: usize, block: &str) {
        let newline = self.document.newline();
        let (before, after) = self.text().split_at(at);
        let mut inserted = block.trim_end().replace("\r\n", "\n") + "\n";
        if !before.is_empty() {
            let ending = before.chars().rev().filter(|c| *c != '\r').take(2);
            let present = ending.take_while(|c| *c == '\n').count();
            inserted.insert_str(0, &"\n".repeat(2 - present));
        }
        if !after.is_empty() && !after.starts_with(['\r', '\n']) {
            inserted.push('\n');
        }
        let inserted = inserted.replace('\n', newline);
        self.document.text.insert_str(at, &inserted);
    }

    /// Decisions are newest first: `block` goes below the title and any `## Active Decisions`.
    pub fn insert_at_top(&mut self, block: &str) {
        if self.text().is_empty() {
            self.insert(0, "# Decisions");
        }
        let introduces = |entry: &&Entry| {
            let is_general = entry.level <= 1 || entry.title.to_lowercase().ends_with("decisions");
            entry.is_container && is_general && entry.status == Status::Ordinary
        };
        let entries = self.entries();
        let last = entries.iter().take_while(introduces).last();
        self.insert(last.map_or(0, |entry| entry.range.end), block);
    }

    pub fn stage(&self, changes: &mut Changes) -> Result<()> {
        changes.write(self.team, self.path, self.document.to_bytes())
    }
}
