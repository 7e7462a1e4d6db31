//! A folder as a fresh checkout would have it: without what `.gitignore` names.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::sys::files;

pub struct Folder {
    path: PathBuf,
    ignored: Vec<String>,
    pub files: Vec<String>,
    pub folders: Vec<String>,
    /// It has a `.git` of its own, as a submodule does.
    pub is_repository: bool,
}

impl Folder {
    pub fn top(path: &Path) -> Result<Self> {
        Self::list(path.to_owned(), Vec::new())
    }

    /// `None` if there is no such folder, or it cannot be read.
    pub fn enter(&self, name: &str) -> Option<Self> {
        let inherited = self
            .ignored
            .iter()
            .filter(|pattern| !pattern.starts_with('/'));
        let is_there = self.folders.iter().any(|folder| folder == name);
        is_there.then(|| Self::list(self.path.join(name), inherited.cloned().collect()).ok())?
    }

    fn list(path: PathBuf, mut ignored: Vec<String>) -> Result<Self> {
        let own = files::read_text(&path.join(".gitignore"))?.unwrap_or_default();
        ignored.extend(
            own.lines()
                .map(|line| line.trim().trim_end_matches('/').to_owned()),
        );
        let mut folder = Self {
            is_repository: path.join(".git").exists(),
            path,
            ignored,
            files: Vec::new(),
            folders: Vec::new(),
        };
        for entry in fs_err::read_dir(&folder.path)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if folder.ignores(&name) {
                continue;
            } else if entry.file_type()?.is_dir() {
                folder.folders.push(name);
            } else {
                folder.files.push(name);
            }
        }
        folder.files.sort();
        folder.folders.sort();
        Ok(folder)
    }

    /// Understands names and patterns with one `*`, which is how lock files and build folders are listed.
    fn ignores(&self, name: &str) -> bool {
        let fits = |pattern: &&String| {
            let pattern = pattern
                .trim_start_matches(['!', '/'])
                .trim_start_matches("**/");
            match pattern.split_once('*') {
                Some((start, end)) => name
                    .strip_prefix(start)
                    .is_some_and(|rest| rest.ends_with(end)),
                None => pattern == name,
            }
        };
        self.ignored
            .iter()
            .rfind(fits)
            .is_some_and(|pattern| !pattern.starts_with('!'))
    }

    pub fn has(&self, name: &str) -> bool {
        self.files.iter().any(|file| file == name)
    }

    pub fn read(&self, name: &str) -> Result<Option<String>> {
        if self.has(name) {
            files::read_text(&self.path.join(name))
        } else {
            Ok(None)
        }
    }

    /// How to call a build tool's wrapper script, which is often committed without its execute bit.
    pub fn wrapper(&self, name: &str) -> Option<String> {
        let runs = || which::which(self.path.join(name)).is_ok();
        self.has(name).then(|| {
            if runs() {
                format!(".{}{name}", std::path::MAIN_SEPARATOR)
            } else {
                format!("sh {name}")
            }
        })
    }
}
