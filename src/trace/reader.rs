//! Reading spans forward, from where an earlier reading stopped.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Span;
use crate::error::Result;
use crate::sys::{ids, text};

pub const MAX_LINE_BYTES: usize = 1 << 20;
const SEALED_BYTES: u64 = 1024;

/// How far the file has been read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub(super) offset: u64,
    /// A digest of the bytes just before `offset`, by which a rewritten file is noticed.
    seal: String,
}

pub struct Reader {
    source: BufReader<fs_err::File>,
    offset: u64,
    line: Vec<u8>,
    /// Counts the lines that this reader has passed.
    pub(super) seen: LineCounts,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct LineCounts {
    pub lines: usize,
    pub damaged: usize,
    /// The number of the first damaged line.
    pub first: Option<usize>,
}

impl LineCounts {
    /// These lines, and then `later`.
    pub fn and(self, later: Self) -> Self {
        Self {
            lines: self.lines + later.lines,
            damaged: self.damaged + later.damaged,
            first: self.first.or(later.first.map(|first| self.lines + first)),
        }
    }

    /// `None` if no line of the file at `path` is damaged.
    pub fn warning(&self, path: &Path) -> Option<String> {
        let (first, path) = (self.first?, path.display());
        let lines = text::count(self.damaged, "damaged line");
        Some(format!(
            "left out {lines} of {path}, first at line {first}; mend or delete each"
        ))
    }

    pub fn count_damage(&mut self) {
        self.damaged += 1;
        self.first.get_or_insert(self.lines);
    }
}

impl Reader {
    pub(super) fn new(file: fs_err::File, from: &Position) -> Result<Self> {
        let mut reader = Self {
            source: BufReader::new(file),
            offset: 0,
            line: Vec::new(),
            seen: LineCounts::default(),
        };
        reader.go_to(from.offset)?;
        if reader.position()? != *from {
            reader.go_to(0)?;
        }
        Ok(reader)
    }

    pub(super) fn offset(&self) -> u64 {
        self.offset
    }

    pub fn position(&mut self) -> Result<Position> {
        let offset = self.offset;
        let length = offset.min(SEALED_BYTES);
        self.go_to(offset - length)?;
        self.line.clear();
        self.offset += (&mut self.source)
            .take(length)
            .read_to_end(&mut self.line)? as u64;
        self.go_to(offset)?;
        let seal = ids::digest(&self.line, 16);
        Ok(Position { offset, seal })
    }

    pub(super) fn go_to(&mut self, offset: u64) -> Result<()> {
        let distance = offset.wrapping_sub(self.offset).cast_signed();
        self.source.seek_relative(distance)?;
        self.offset = offset;
        Ok(())
    }

    /// The next span and the offset of its line. A damaged line is counted and skipped.
    pub fn next_span(&mut self) -> Result<Option<(Span, u64)>> {
        loop {
            let at = self.offset;
            self.line.clear();
            let mut bounded = (&mut self.source).take(MAX_LINE_BYTES as u64 + 1);
            self.offset += bounded.read_until(b'\n', &mut self.line)? as u64;
            let is_whole = self.line.ends_with(b"\n");
            self.seen.lines += usize::from(is_whole);
            if !is_whole && self.line.len() > MAX_LINE_BYTES {
                self.offset += self.source.skip_until(b'\n')? as u64;
                self.seen.lines += 1;
                self.seen.count_damage();
            } else if let Some(span) = Span::parse(&self.line) {
                return Ok(Some((span, at)));
            } else if !is_whole {
                // The last line has no end yet, and its writer may be about to finish it.
                self.go_to(at)?;
                return Ok(None);
            } else if !self.line.trim_ascii().is_empty() {
                self.seen.count_damage();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::sys::seeded(64))]

        #[test]
        fn a_file_read_as_it_grows_gives_each_span_once(
            whole in prop::collection::vec(any::<bool>(), 0..12),
            step in 20..700_usize,
        ) {
            let (mut text, mut expected) = (String::new(), Vec::new());
            for (index, whole) in whole.into_iter().enumerate() {
                let span = Span::root("a", &format!("{index:032x}"), jiff::Timestamp::UNIX_EPOCH);
                let line = serde_json::to_string(&span).unwrap();
                text += &format!("{}\n", if whole { &line } else { &line[..60] });
                expected.extend(whole.then_some(span));
            }
            let mut file = tempfile::NamedTempFile::new().unwrap();
            let (mut position, mut read) = (Position::default(), Vec::new());
            for piece in text.as_bytes().chunks(step) {
                file.write_all(piece).unwrap();
                let opened = fs_err::File::open(file.path()).unwrap();
                let mut reader = Reader::new(opened, &position).unwrap();
                read.extend(std::iter::from_fn(|| Some(reader.next_span().unwrap()?.0)));
                position = reader.position().unwrap();
            }
            prop_assert_eq!(read, expected);
        }
    }
}
