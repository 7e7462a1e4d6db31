//! Reading a file's lines from last to first, in bounded memory.

use std::io::{Read, Result, Seek, SeekFrom};

pub struct LinesBackward<R> {
    source: R,
    longest: usize,
    /// How much of the source, from its start, is still unread.
    unread: u64,
    /// What has been read and not yet given out.
    buffer: Vec<u8>,
    /// The buffer ends in a line that is too long, whose rest has been thrown away.
    overlong: bool,
}

impl<R: Read + Seek> LinesBackward<R> {
    /// Starts at the offset `end`. Leaves out empty lines, and lines of more than `longest` bytes.
    pub fn new(source: R, end: u64, longest: usize) -> Self {
        Self {
            unread: end,
            source,
            longest,
            buffer: Vec::new(),
            overlong: false,
        }
    }

    pub fn next_line(&mut self) -> Result<Option<Vec<u8>>> {
        while self.unread > 0 || !self.buffer.is_empty() {
            let newline = self.buffer.iter().rposition(|byte| *byte == b'\n');
            if newline.is_none() && self.unread > 0 {
                self.read_earlier()?;
                continue;
            }
            let line = self.buffer.split_off(newline.map_or(0, |at| at + 1));
            self.buffer.pop();
            if !std::mem::take(&mut self.overlong) && (1..=self.longest).contains(&line.len()) {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }

    fn read_earlier(&mut self) -> Result<()> {
        if self.buffer.len() > self.longest {
            self.buffer.clear();
            self.overlong = true;
        }
        let length = self.unread.min(self.longest as u64 / 16 + 1);
        self.unread -= length;
        let mut earlier = vec![0; length as usize];
        self.source.seek(SeekFrom::Start(self.unread))?;
        self.source.read_exact(&mut earlier)?;
        earlier.append(&mut self.buffer);
        self.buffer = earlier;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::sys::seeded(256))]

        #[test]
        fn gives_the_lines_that_fit_in_reverse(lines in prop::collection::vec("[a-c]{0,90}", 0..12), longest in 1..80_usize) {
            let text = lines.join("\n");
            let mut reader = LinesBackward::new(std::io::Cursor::new(&text), text.len() as u64, longest);
            let read: Vec<_> = std::iter::from_fn(|| reader.next_line().unwrap()).collect();
            let fitting = lines.iter().rev().filter(|line| (1..=longest).contains(&line.len()));
            prop_assert_eq!(read, fitting.map(String::as_bytes).collect::<Vec<_>>());
        }
    }
}
