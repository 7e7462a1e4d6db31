//! A user's text file, edited so that every byte outside the edit stays as it was.

use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE};

use crate::error::{Error, Result};

#[derive(Debug, Clone, Default)]
pub struct Document {
    /// With the file's own line endings, but LF in a file that has only CR.
    pub text: String,
    /// The encoding that its byte order mark names, if it has one.
    marked: Option<&'static Encoding>,
    has_only_cr: bool,
}

impl Document {
    /// Refuses bytes that could not be written back as they are.
    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let (text, _, is_damaged) = UTF_8.decode(bytes);
        if is_damaged {
            return Err(Error::new(format!("{} is not valid UTF-8", path.display()))
                .hint("save it as UTF-8, then try again"));
        }
        let converted = super::files::with_line_feeds(&text);
        Ok(Self {
            has_only_cr: converted.is_some(),
            text: converted.unwrap_or_else(|| text.into_owned()),
            marked: Encoding::for_bom(bytes).map(|(encoding, _)| encoding),
        })
    }

    pub fn newline(&self) -> &'static str {
        match self.text.split_once('\n') {
            Some((first, _)) if first.ends_with('\r') => "\r\n",
            _ => "\n",
        }
    }

    /// The text with `\n` between its lines.
    pub fn normalized(&self) -> String {
        self.text.replace("\r\n", "\n")
    }

    /// Replaces the whole text with one that has `\n` between its lines.
    pub fn set_normalized(&mut self, text: &str) {
        self.text = text.replace('\n', self.newline());
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let text = if self.has_only_cr {
            self.text.replace('\n', "\r")
        } else {
            self.text.clone()
        };
        let Some(encoding) = self.marked else {
            return text.into_bytes();
        };
        let text = format!("\u{feff}{text}");
        if encoding == UTF_8 {
            text.into_bytes()
        } else if encoding == UTF_16BE {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_round_trips() {
        crate::sys::fuzz::run(&["a\nb\r\nc", "a\rb\r"], |text| {
            let marked = format!("\u{feff}{text}");
            let wide = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
            for bytes in [text.as_bytes().to_vec(), wide] {
                let document = Document::parse(&bytes, Path::new("")).unwrap();
                assert_eq!(document.to_bytes(), bytes);
            }
        });
    }
}
