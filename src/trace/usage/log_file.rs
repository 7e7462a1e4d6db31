//! What Claude Code's and Codex's logs have in common: files of JSON lines under a home folder.

use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::{Context, Result};

/// A line with a pasted image can be tens of megabytes. One with usage in it is far below this.
const MAX_LINE_BYTES: u64 = 16 << 20;

#[derive(Debug, Hash)]
pub struct LogFile {
    pub path: PathBuf,
    pub modified: Option<SystemTime>,
    size: u64,
}

/// The folder that `variable` names, or else `usual` in the user's home.
pub fn home(variable: &str, usual: &str) -> Result<PathBuf> {
    match std::env::var_os(variable).filter(|named| !named.is_empty()) {
        Some(named) => Ok(named.into()),
        None => Ok(etcetera::home_dir()?.join(usual)),
    }
}

impl LogFile {
    /// Those at any depth under `folder`, which need not exist, by name.
    pub fn under(folder: &Path) -> Result<Vec<Self>> {
        let mut files = Vec::new();
        for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
            let found = entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path())));
            match found {
                Ok((facts, path))
                    if facts.is_file() && path.extension() == Some("jsonl".as_ref()) =>
                {
                    let (modified, size) = (facts.modified().ok(), facts.len());
                    files.push(Self {
                        path,
                        modified,
                        size,
                    });
                }
                Err(error)
                    if error
                        .io_error()
                        .is_none_or(|it| it.kind() != ErrorKind::NotFound) =>
                {
                    return Err(error).context(|| "cannot list an engine's logs");
                }
                _ => {}
            }
        }
        Ok(files)
    }

    /// Shows `visit` each line until it has seen enough. A file that is gone by now has none.
    pub fn lines(&self, mut visit: impl FnMut(&[u8]) -> ControlFlow<()>) -> Result<()> {
        let mut file = match fs_err::File::open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            opened => BufReader::with_capacity(64 << 10, opened?),
        };
        let mut line = Vec::new();
        loop {
            line.clear();
            match (&mut file)
                .take(MAX_LINE_BYTES)
                .read_until(b'\n', &mut line)? as u64
            {
                0 => return Ok(()),
                MAX_LINE_BYTES if !line.ends_with(b"\n") => _ = file.skip_until(b'\n')?,
                _ if visit(&line).is_break() => return Ok(()),
                _ => {}
            }
        }
    }
}

/// Far quicker than parsing the line to find that it is of no use.
pub fn mentions(line: &[u8], words: &[&str]) -> bool {
    let is_there = |word: &&str| memchr::memmem::find(line, word.as_bytes()).is_some();
    words.iter().any(is_there)
}
