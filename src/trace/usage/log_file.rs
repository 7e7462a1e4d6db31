//! What Claude Code's and Codex's logs have in common: files of JSON lines under a home folder.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::sums::Part;
use crate::error::{Error, Result};
use crate::trace::reader::LineCounts;

/// A line with a pasted image can be tens of megabytes. One with usage in it is far below this.
const MAX_LINE_BYTES: u64 = 16 << 20;
/// Codex can be set to compress its old logs.
const COMPRESSED: &str = ".jsonl.zst";

#[derive(Debug, Hash)]
pub struct LogFile {
    pub path: PathBuf,
    pub modified: Option<SystemTime>,
    size: u64,
}

/// The fields that are read from a line of an engine's log.
pub trait Entry: DeserializeOwned {
    /// A line that has none of these words is skipped.
    const WORDS: &[&str];
    /// A line with one of these as its `type` is reported as damaged if it does not parse.
    const TYPES: &[&str];
}

#[derive(Deserialize)]
struct AnyLine {
    #[serde(default, rename = "type")]
    kind: String,
}

/// The folder that `variable` names, or else `usual` in the user's home.
pub fn home(variable: &str, usual: &str) -> Result<PathBuf> {
    match std::env::var_os(variable).filter(|named| !named.is_empty()) {
        Some(named) => Ok(named.into()),
        None => Ok(etcetera::home_dir()?.join(usual)),
    }
}

/// What `walk` finds, by name. A folder need not exist, and one that cannot be listed is a problem.
pub fn list(
    walk: walkdir::WalkDir,
    problems: &mut Vec<String>,
) -> Vec<(PathBuf, std::fs::Metadata)> {
    let mut found = Vec::new();
    for entry in walk.sort_by_file_name() {
        match entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path()))) {
            Ok((facts, path)) => found.push((path, facts)),
            Err(error) => match (error.path(), error.io_error()) {
                (_, Some(cause)) if cause.kind() == ErrorKind::NotFound => {}
                (Some(path), Some(cause)) => problems.push(unreadable(path, cause).to_string()),
                _ => problems.push(format!("cannot list an engine's logs: {error}")),
            },
        }
    }
    found
}

fn unreadable(path: &Path, cause: &io::Error) -> Error {
    Error::new(format!("cannot read {}: {cause}", path.display()))
        .hint("mend it or its permissions, or move it away; until then its calls are left out")
}

impl LogFile {
    /// The logs at any depth under `folder`, by name.
    pub fn under(folder: &Path, problems: &mut Vec<String>) -> Vec<Self> {
        let found = list(walkdir::WalkDir::new(folder), problems).into_iter();
        let files = found.filter(|(_, facts)| facts.is_file());
        let files = files.map(|(path, facts)| Self {
            path,
            modified: facts.modified().ok(),
            size: facts.len(),
        });
        files
            .filter(|file| file.ends_with(".jsonl") || file.ends_with(COMPRESSED))
            .collect()
    }

    fn ends_with(&self, ending: &str) -> bool {
        let name = self.path.as_os_str().as_encoded_bytes();
        name.ends_with(ending.as_bytes())
    }

    /// Shows `visit` each entry until it finds the file to be another project's.
    pub fn entries<E: Entry>(&self, mut visit: impl FnMut(E) -> ControlFlow<()>) -> ReadProblems {
        let (mut seen, mut flow) = (LineCounts::default(), ControlFlow::Continue(()));
        let read = self.lines(|number, line| {
            match parse(line) {
                Ok(Some(entry)) => flow = visit(entry),
                // The last line may be half written.
                Err(_) if line.ends_with(b"\n") && !line.trim_ascii().is_empty() => {
                    seen.lines = number;
                    seen.count_damage();
                }
                _ => {}
            }
            flow
        });
        let damage = seen.warning(&self.path).filter(|_| flow.is_continue());
        let failure = read.err().map(|cause| unreadable(&self.path, &cause));
        ReadProblems { damage, failure }
    }

    /// Shows `visit` each line with its number. A file that has been deleted has no lines.
    fn lines(&self, mut visit: impl FnMut(usize, &[u8]) -> ControlFlow<()>) -> io::Result<()> {
        let file: Box<dyn Read> = match std::fs::File::open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            opened if self.ends_with(COMPRESSED) => Box::new(zstd::Decoder::new(opened?)?),
            opened => Box::new(opened?),
        };
        let (mut file, mut line) = (BufReader::with_capacity(64 << 10, file), Vec::new());
        for number in 1.. {
            line.clear();
            let mut bounded = (&mut file).take(MAX_LINE_BYTES);
            match bounded.read_until(b'\n', &mut line)? as u64 {
                0 => break,
                MAX_LINE_BYTES if !line.ends_with(b"\n") => _ = file.skip_until(b'\n')?,
                _ if visit(number, &line).is_break() => break,
                _ => {}
            }
        }
        Ok(())
    }
}

/// What could not be read of one file.
#[must_use]
pub struct ReadProblems {
    damage: Option<String>,
    failure: Option<Error>,
}

impl ReadProblems {
    pub fn note_in(self, part: &mut Part) {
        part.problems.extend(self.damage);
        self.failure.iter().for_each(|error| part.fail(error));
    }
}

/// `None` for a valid line that holds no entry.
fn parse<E: Entry>(line: &[u8]) -> serde_json::Result<Option<E>> {
    let is_there = |word: &&str| memchr::memmem::find(line, word.as_bytes()).is_some();
    let is_wanted = E::WORDS.iter().any(is_there);
    let refusal = match is_wanted.then(|| serde_json::from_slice(line)) {
        Some(Ok(entry)) => return Ok(Some(entry)),
        parsed => parsed.and_then(Result::err),
    };
    let AnyLine { kind } = serde_json::from_slice(line)?;
    let refusal = refusal.filter(|_| E::TYPES.contains(&kind.as_str()));
    refusal.map_or(Ok(None), Err)
}
