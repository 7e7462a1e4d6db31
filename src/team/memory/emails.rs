//! Taking email addresses out of a folder's text files.

use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use regex::bytes::{Captures, Regex};

use crate::error::Result;
use crate::sys::changes::Changes;
use crate::sys::document::Document;
use crate::sys::files;

const REDACTED: &[u8] = b"[redacted-email]";

/// Leaves out alphabets that are written without spaces, or a whole sentence would pass for a name.
const ADDRESS: &str = r"(?x)
    (?<name> [\p{Latin}\p{Greek}\p{Cyrillic}0-9] [\p{Latin}\p{Greek}\p{Cyrillic}0-9._%+'\-]* )
    @ (?: [\p{Latin}0-9\-]+ \. )+ (?<top> [A-Za-z]{2,} )
    (?<repository> : [\w./~\-]+ \.git \b )?";
/// The user in a URL is no address.
const URL_USER: &str = r"(?x) :// [\w.%+:~\-]+ @";
/// In JSON, the `n` of `\n` is not the start of a name.
const ESCAPE: &str = r"\\+(?:u[0-9A-Fa-f]{4}|[bfnrt])";

#[derive(Debug, serde::Serialize)]
pub struct Scrubbed {
    pub path: String,
    pub addresses: usize,
    /// Set for a file too large to stage, such as a long history of spans.
    #[serde(skip)]
    by_line: Option<Regex>,
}

impl Scrubbed {
    /// Rewrites the file if it could not be staged. Call it once the staged ones are written.
    pub fn finish(&self, folder: &Path) -> Result<()> {
        let Some(pattern) = &self.by_line else {
            return Ok(());
        };
        let path = folder.join(&self.path);
        files::write_with(&path, |file| scrub_lines(pattern, &path, file)).map(drop)
    }
}

/// Finds every text file below `folder` that holds an address, and stages those that it can.
pub fn scrub_emails(changes: &mut Changes, folder: &Path) -> Result<Vec<Scrubbed>> {
    let (prose, json) = (pattern(false)?, pattern(true)?);
    let wanted = |path: &str| !matches!(path.rsplit('/').next(), Some(".git" | "node_modules"));
    let mut scrubbed = Vec::new();
    for (path, metadata) in files::walk(folder, wanted)? {
        let pattern = match path.to_lowercase().rsplit_once('.') {
            _ if !metadata.is_file() => continue,
            Some((_, "md" | "txt" | "log")) => &prose,
            Some((_, "json" | "jsonc" | "jsonl")) => &json,
            _ => continue,
        };
        let by_line = (metadata.len() > files::MAX_FILE_BYTES).then(|| pattern.clone());
        let addresses = if by_line.is_some() {
            scrub_lines(pattern, &folder.join(&path), &mut io::sink())?
        } else {
            let bytes = changes.read(folder, &path)?.unwrap_or_default();
            let (content, addresses) = scrub_file(pattern, &bytes)?;
            if addresses > 0 {
                changes.write(folder, &path, content)?;
            }
            addresses
        };
        scrubbed.extend((addresses > 0).then_some(Scrubbed {
            path,
            addresses,
            by_line,
        }));
    }
    Ok(scrubbed)
}

fn pattern(is_json: bool) -> Result<Regex> {
    let parts = [URL_USER, ADDRESS]
        .into_iter()
        .chain(is_json.then_some(ESCAPE));
    let parts: Vec<_> = parts.map(|part| format!("(?:{part})")).collect();
    Ok(Regex::new(&parts.join("|"))?)
}

fn scrub_file(pattern: &Regex, bytes: &[u8]) -> Result<(Vec<u8>, usize)> {
    // A file that is not valid text, such as a half-written trace, is scrubbed as bytes.
    let Ok(mut document) = Document::parse(bytes, Path::new("")) else {
        return Ok(scrub(pattern, bytes));
    };
    let (text, count) = scrub(pattern, document.text.as_bytes());
    document.text = String::from_utf8(text)?;
    Ok((document.to_bytes(), count))
}

fn scrub_lines(pattern: &Regex, path: &Path, out: &mut dyn Write) -> Result<usize> {
    let mut file = BufReader::new(fs_err::File::open(path)?);
    let mut out = BufWriter::new(out);
    let (mut line, mut addresses) = (Vec::new(), 0);
    while file.read_until(b'\n', &mut line)? > 0 {
        if line.contains(&b'@') {
            let (scrubbed, count) = scrub(pattern, &line);
            line = scrubbed;
            addresses += count;
        }
        out.write_all(&line)?;
        line.clear();
    }
    out.flush()?;
    Ok(addresses)
}

fn scrub(pattern: &Regex, text: &[u8]) -> (Vec<u8>, usize) {
    let mut count = 0;
    let scrubbed = pattern.replace_all(text, |found: &Captures| {
        if is_address(found) {
            count += 1;
            REDACTED.to_vec()
        } else {
            found[0].to_vec()
        }
    });
    (scrubbed.into_owned(), count)
}

/// Not `git@host.tld:path`, `deploy@host.tld:app.git` or `logo@2x.png`.
fn is_address(found: &Captures) -> bool {
    found.name("name").is_some_and(|name| {
        let is_image = matches!(
            &found["top"],
            b"png" | b"jpg" | b"jpeg" | b"gif" | b"svg" | b"webp"
        );
        name.as_bytes() != b"git" && found.name("repository").is_none() && !is_image
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_addresses() {
        let seeds = [
            r#"{"a": "Zoë <z.o+e@mail.example.com>\nbo@x.org", "b": "git@host.tld:a.git https://u:p@h.io/ logo@2x.png \\u00e9@a.bc"}"#,
        ];
        let pattern = pattern(true).unwrap();
        crate::sys::fuzz::run(&seeds, |text| {
            let is_json = |bytes: &[u8]| serde_json::from_slice::<serde_json::Value>(bytes).is_ok();
            let (scrubbed, count) = scrub_file(&pattern, text.as_bytes()).unwrap();
            assert_eq!(count == 0, scrubbed == text.as_bytes());
            assert!(is_json(&scrubbed) || !is_json(text.as_bytes()));
        });
    }
}
