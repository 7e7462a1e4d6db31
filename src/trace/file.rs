//! `traces/spans.jsonl`, which is appended to under a lock, and the files beside it.

use std::collections::HashSet;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::Span;
use super::lines::LinesBackward;
use super::reader::{MAX_LINE_BYTES, Position, Reader};
use crate::error::{Error, Result};
use crate::sys::files;
use crate::sys::lock::Lock;
use crate::team::Project;

/// The format is in the name, so that another release makes an index of its own.
pub(super) const INDEX: &str = "index-2.db";

#[derive(Debug, Clone)]
pub struct SpanFile {
    folder: PathBuf,
}

impl SpanFile {
    pub fn of(project: &Project) -> Result<Self> {
        let folder = project.team_dir()?.join("traces");
        Ok(Self { folder })
    }

    pub(super) fn path(&self) -> PathBuf {
        self.beside("spans.jsonl")
    }

    pub(super) fn beside(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub(super) fn exists(&self) -> bool {
        self.path().exists()
    }

    pub fn is_at(&self, path: &Path) -> bool {
        let real = |path: &Path| dunce::canonicalize(path).ok();
        real(path).is_some_and(|path| Some(path) == real(&self.path()))
    }

    /// Reads on from `position`, or from the start if the file has been rewritten since.
    /// `None` if there is no file.
    pub fn read_from(&self, position: &Position) -> Result<Option<Reader>> {
        let open = || Reader::new(fs_err::File::open(self.path())?, position);
        self.exists().then(open).transpose()
    }

    /// The last `count` spans before `end`, in the order they were written.
    /// Of two lines for one span the later counts.
    pub fn last_spans(&self, count: usize, end: &Position) -> Result<Vec<Span>> {
        if !self.exists() {
            return Ok(Vec::new());
        }
        let file = fs_err::File::open(self.path())?;
        let mut lines = LinesBackward::new(file, end.offset, MAX_LINE_BYTES);
        let (mut spans, mut kept) = (Vec::new(), HashSet::new());
        while spans.len() < count
            && let Some(line) = lines.next_line()?
        {
            let is_new = |span: &Span| kept.insert((span.trace_id.clone(), span.span_id.clone()));
            spans.extend(Span::parse(&line).filter(is_new));
        }
        spans.reverse();
        Ok(spans)
    }

    /// Makes the folder private and hidden from git: the team's .gitignore may not list it.
    pub(super) fn make_folder(&self) -> Result<()> {
        // A committed symbolic link could redirect prompts into a tracked file.
        let written = [self.folder.clone(), self.path(), self.beside(INDEX)];
        if let Some(link) = written.iter().find(|path| path.is_symlink()) {
            return Err(Error::new(format!("{} is a symbolic link", link.display()))
                .hint("remove it; `squad-oc externalize` keeps a team and its traces elsewhere"));
        }
        files::create_private_dir(&self.folder)?;
        if !self.beside(".gitignore").exists() {
            files::write(&self.beside(".gitignore"), "*\n")?;
        }
        Ok(())
    }

    pub(super) fn append(&self, spans: &[Span]) -> Result<()> {
        self.make_folder()?;
        let _lock = Lock::acquire_folder(&self.folder)?;
        if !self.exists() {
            files::write_private(&self.path(), "")?;
        }
        let mut options = fs_err::OpenOptions::new();
        let mut file = options.read(true).append(true).open(self.path())?;
        // The Go tool's file is readable by all. Some file systems have no modes to set.
        #[cfg(unix)]
        let _ = file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600));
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
}

fn ends_in_a_torn_line(file: &mut fs_err::File) -> Result<bool> {
    let mut last = [b'\n'];
    if file.metadata()?.len() > 0 {
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
    }
    Ok(last != [b'\n'])
}
