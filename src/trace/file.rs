//! `traces/spans.jsonl`: appended to under a lock, and read from its end.

use std::collections::HashSet;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::lines::LinesBackward;
use super::{Span, Trace};
use crate::error::Result;
use crate::sys::files;
use crate::sys::lock::Lock;
use crate::team::Project;

const MAX_LINE_BYTES: usize = 1 << 20;

pub struct SpanFile {
    path: PathBuf,
}

/// What to do with a span that has been read.
enum Verdict {
    Keep,
    Skip,
    Stop,
}

impl SpanFile {
    pub fn of(project: &Project) -> Result<Self> {
        let path = project.team_dir()?.join("traces/spans.jsonl");
        Ok(Self { path })
    }

    pub fn is_at(&self, path: &Path) -> bool {
        let real = |path| dunce::canonicalize(path).ok();
        real(path).is_some_and(|path| Some(path) == real(&self.path))
    }

    /// The last `count` spans written, or all, in the order they were written.
    pub fn spans(&self, count: Option<usize>) -> Result<Vec<Span>> {
        let mut wanted = 0..count.unwrap_or(usize::MAX);
        self.read(|_| wanted.next().map_or(Verdict::Stop, |_| Verdict::Keep))
    }

    /// The `count` traces last written to, or all. Reads back only as far as they go: a root is
    /// written as it ends, so nothing that began after its end can come before it.
    pub fn traces(&self, count: Option<usize>) -> Result<Vec<Trace>> {
        let mut newest = Newest::new(count);
        let mut began = Timestamp::MAX;
        let spans = self.read(|span| {
            if newest.admits(span) {
                began = began.min(span.start);
                Verdict::Keep
            } else if span.is_root() && span.end < began {
                Verdict::Stop
            } else {
                Verdict::Skip
            }
        });
        Ok(Trace::gather(spans?))
    }

    /// Like [`Self::traces`], but reads the whole file and so trusts no clock. Drops message text.
    pub fn whole_traces(&self, count: Option<usize>) -> Result<Vec<Trace>> {
        let mut newest = Newest::new(count);
        let spans = self.read(|span| {
            (span.prompt, span.completion) = Default::default();
            if newest.admits(span) {
                Verdict::Keep
            } else {
                Verdict::Skip
            }
        });
        Ok(Trace::gather(spans?))
    }

    /// Judges spans from the newest back. Of two lines for one span the later counts, and a line
    /// that is no span costs only itself.
    fn read(&self, mut judge: impl FnMut(&mut Span) -> Verdict) -> Result<Vec<Span>> {
        if !self.path.exists() {
            return Ok(Vec::new());
        }
        let mut lines = LinesBackward::new(fs_err::File::open(&self.path)?, MAX_LINE_BYTES)?;
        let (mut spans, mut kept) = (Vec::new(), HashSet::new());
        while let Some(line) = lines.next_line()? {
            let span = serde_json::from_str::<Span>(&files::decode(&line)).ok();
            let Some(mut span) = span.filter(Span::has_valid_ids) else {
                continue;
            };
            let key = (span.trace_id.clone(), span.span_id.clone());
            if kept.contains(&key) {
                continue;
            }
            match judge(&mut span) {
                Verdict::Keep => {
                    kept.insert(key);
                    spans.push(span);
                }
                Verdict::Skip => {}
                Verdict::Stop => break,
            }
        }
        spans.reverse();
        Ok(spans)
    }
}

/// The first few traces met.
struct Newest {
    room: usize,
    ids: HashSet<String>,
}

impl Newest {
    fn new(count: Option<usize>) -> Self {
        Self {
            room: count.unwrap_or(usize::MAX),
            ids: HashSet::new(),
        }
    }

    fn admits(&mut self, span: &Span) -> bool {
        self.ids.contains(&span.trace_id)
            || (self.ids.len() < self.room && self.ids.insert(span.trace_id.clone()))
    }
}

pub fn append(project: &Project, spans: &[Span]) -> Result<()> {
    let path = SpanFile::of(project)?.path;
    let folder = path.parent().expect("the path has several parts");
    files::create_private_dir(folder)?;
    let _lock = Lock::acquire_folder(folder)?;
    // The file holds prompts, and a team's own .gitignore may not know of it.
    if !folder.join(".gitignore").exists() {
        files::write(&folder.join(".gitignore"), "*\n")?;
    }
    if !path.exists() {
        files::write_private(&path, "")?;
    }
    let mut file = fs_err::OpenOptions::new()
        .read(true)
        .append(true)
        .open(path)?;
    let mut lines = Vec::new();
    if ends_in_a_torn_line(&mut file)? {
        lines.push(b'\n');
    }
    for span in spans {
        serde_json::to_writer(&mut lines, span)?;
        lines.push(b'\n');
    }
    Ok(file.write_all(&lines)?)
}

fn ends_in_a_torn_line(file: &mut fs_err::File) -> Result<bool> {
    let mut last = [b'\n'];
    if file.metadata()?.len() > 0 {
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
    }
    Ok(last != [b'\n'])
}
