//! A project's file as text, with the way back to its bytes, so that an edit changes no other byte.

use std::borrow::Cow;
use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, WINDOWS_1252};

use crate::error::{Error, Result};

const BOM: &str = "\u{feff}";

pub struct TextFile {
    /// With `\n` between its lines, and no byte order mark.
    pub text: String,
    /// The file's own, or its UTF-8 if it is in UTF-16.
    bytes: Vec<u8>,
    utf_16: Option<&'static Encoding>,
    /// Offsets in `text` and in `bytes` that correspond, at each place where the two drift apart.
    anchors: Vec<(usize, usize)>,
    /// Its letters beyond ASCII are single bytes, as in Latin-1.
    is_legacy: bool,
}

/// UTF-8, in which each byte that is not UTF-8 is read as Windows-1252. That has a letter for every byte.
pub fn decode(bytes: &[u8]) -> String {
    let chunks = bytes.utf8_chunks();
    chunks
        .flat_map(|chunk| [chunk.valid().into(), legacy(chunk.invalid())])
        .collect()
}

fn legacy(bytes: &[u8]) -> Cow<'_, str> {
    WINDOWS_1252.decode_without_bom_handling(bytes).0
}

pub fn utf_16_of(head: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_bom(head)
        .map(|(encoding, _)| encoding)
        .filter(|encoding| *encoding != UTF_8)
}

/// Judged by the start of a file. A stray NUL does not make source code binary.
pub fn is_binary(head: &[u8]) -> bool {
    let head = &head[..head.len().min(8000)];
    let nuls = head.iter().filter(|byte| **byte == 0).count();
    nuls > 0 && utf_16_of(head).is_none() && (nuls * 20 > head.len() || is_invalid_utf_8(head))
}

/// `head` is the start of a file, so it may end in the middle of a character.
pub fn is_invalid_utf_8(head: &[u8]) -> bool {
    str::from_utf8(head).is_err_and(|error| error.error_len().is_some())
}

impl TextFile {
    /// `None` for a file that is not text.
    pub fn parse(mut bytes: Vec<u8>) -> Option<Self> {
        let utf_16 = utf_16_of(&bytes);
        if let Some(encoding) = utf_16 {
            let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes)?;
            bytes = text.into_owned().into_bytes();
        } else if is_binary(&bytes) {
            return None;
        }
        let start = if bytes.starts_with(BOM.as_bytes()) {
            BOM.len()
        } else {
            0
        };
        let (mut text, mut anchors, mut at) = (String::new(), vec![(0, start)], start);
        let (mut has_stray_bytes, mut has_utf_8) = (false, start > 0);
        for chunk in bytes[start..].utf8_chunks() {
            has_utf_8 |= !chunk.valid().is_ascii();
            for line in chunk.valid().split_inclusive("\r\n") {
                at += line.len();
                if let Some(line) = line.strip_suffix("\r\n") {
                    text.extend([line, "\n"]);
                    anchors.push((text.len(), at));
                } else {
                    text += line;
                }
            }
            for byte in chunk.invalid() {
                (has_stray_bytes, at) = (true, at + 1);
                text += &legacy(&[*byte]);
                anchors.push((text.len(), at));
            }
        }
        if !text.contains('\n') {
            text = text.replace('\r', "\n");
        }
        Some(Self {
            text,
            bytes,
            utf_16,
            anchors,
            is_legacy: has_stray_bytes && !has_utf_8,
        })
    }

    /// The file with each range of its text replaced. The ranges are in order and do not overlap.
    pub fn with_changes(&self, changes: &[(Range<usize>, String)]) -> Result<Vec<u8>> {
        let (mut bytes, mut copied) = (Vec::new(), 0);
        for (range, new) in changes {
            let (range, new) = self.narrowed(range.clone(), new);
            let [start, end] = [range.start, range.end].map(|offset| self.byte_offset(offset));
            bytes.extend(&self.bytes[copied..start]);
            if new.contains('\n') {
                bytes.extend(self.encode(&new.replace('\n', self.line_ending_at(range.start)))?);
            } else {
                bytes.extend(self.encode(new)?);
            }
            copied = end;
        }
        bytes.extend(&self.bytes[copied..]);
        let Some(encoding) = self.utf_16 else {
            return Ok(bytes);
        };
        let unit = if encoding == UTF_16BE {
            u16::to_be_bytes
        } else {
            u16::to_le_bytes
        };
        let text = String::from_utf8(bytes)?;
        Ok(text.encode_utf16().flat_map(unit).collect())
    }

    /// Leaves out what the old and the new text share at either end.
    fn narrowed<'a>(&self, range: Range<usize>, new: &'a str) -> (Range<usize>, &'a str) {
        fn shared(pairs: impl Iterator<Item = (char, char)>) -> usize {
            let same = pairs.take_while(|(a, b)| a == b);
            same.map(|(letter, _)| letter.len_utf8()).sum()
        }
        let old = &self.text[range.clone()];
        let front = shared(old.chars().zip(new.chars()));
        let back = shared(old[front..].chars().rev().zip(new[front..].chars().rev()));
        let range = range.start + front..range.end - back;
        (range, &new[front..new.len() - back])
    }

    fn byte_offset(&self, offset: usize) -> usize {
        let (in_text, in_bytes) =
            self.anchors[self.anchors.partition_point(|(at, _)| *at <= offset) - 1];
        in_bytes + offset - in_text
    }

    /// That of the line at `offset`, or of the one before if it has none.
    fn line_ending_at(&self, offset: usize) -> &'static str {
        let next = self.text[offset..].find('\n').map(|found| offset + found);
        let ending = next.or_else(|| self.text[..offset].rfind('\n'));
        match ending.map(|at| &self.bytes[self.byte_offset(at)..self.byte_offset(at + 1)]) {
            Some(b"\r\n") => "\r\n",
            Some(b"\r") => "\r",
            _ => "\n",
        }
    }

    fn encode(&self, text: &str) -> Result<Vec<u8>> {
        match WINDOWS_1252.encode(text) {
            _ if !self.is_legacy => Ok(text.into()),
            (bytes, _, false) => Ok(bytes.into()),
            _ => Err(Error::new("the file is not UTF-8, and Windows-1252 lacks a character of the new text")
                .hint("write that character as an escape; if the file has another encoding, change it with a command")),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn replace(bytes: &[u8], old: &str, new: &str) -> Result<Vec<u8>> {
        let file = TextFile::parse(bytes.into()).unwrap();
        let start = file.text.find(old).unwrap();
        file.with_changes(&[(start..start + old.len(), new.into())])
    }

    #[test]
    fn new_text_is_written_as_the_file_is() {
        let check = |before: &[u8], old: &str, new: &str, after: &[u8]| {
            assert_eq!(replace(before, old, new).unwrap(), after, "{old:?}");
        };
        check(b"caf\xe9\nx = 1\n", "x = 1", "x = 2", b"caf\xe9\nx = 2\n");
        check(b"caf\xe9\n", "café", "café crème", b"caf\xe9 cr\xe8me\n");
        check(b"\xc3\xa9 \xff x", "x", "é", b"\xc3\xa9 \xff \xc3\xa9");
        let before = b"\xef\xbb\xbfa\r\nb";
        check(before, "a\nb", "z\nb\nc", b"\xef\xbb\xbfz\r\nb\r\nc");
        let before = b"a\r\nb\nc\r\n";
        check(before, "a\nb\nc", "a\nb1\nb2\nc", b"a\r\nb1\nb2\nc\r\n");
        check(b"a\rb\r", "a\n", "a\nz\n", b"a\rz\rb\r");
        check(b"\xff\xfea\0\n\0", "a", "é", b"\xff\xfe\xe9\0\n\0");
        assert!(replace(b"caf\xe9", "café", "→").is_err());
    }

    proptest! {
        #![proptest_config(crate::sys::seeded(512))]

        #[test]
        fn an_edit_changes_no_other_byte(sides in [any::<Vec<u8>>(), any::<Vec<u8>>()]) {
            let [before, after] = sides.map(|side| {
                let awkward = b"\r\n\r\na \xc3\xa9\xe2\x82\xac\x81";
                side.iter().map(|byte| awkward[usize::from(*byte) % awkward.len()]).collect::<Vec<_>>()
            });
            let [old, new] = [b"OLD", b"NEW"].map(|word| [&before[..], word, &after].concat());
            prop_assert_eq!(replace(&old, "OLD", "NEW").unwrap(), new);
        }
    }
}
