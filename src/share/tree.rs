//! A folder's files, read into memory within a limit.

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::path::Path;

use crate::error::{Error, Result};
use crate::sys::changes::Changes;
use crate::sys::files;

#[derive(Debug, Clone, Copy)]
pub struct Limit {
    files: usize,
    mebibytes: u64,
}

/// The limit for a pack or a plugin.
pub const PACK: Limit = Limit {
    files: 5000,
    mebibytes: 64,
};
pub const TEAM: Limit = Limit {
    files: 100_000,
    mebibytes: 512,
};

#[derive(Debug, Clone)]
pub struct File {
    pub bytes: Vec<u8>,
    pub executable: bool,
}

#[derive(Debug, Default)]
pub struct Tree {
    /// By relative path, with `/` between its parts.
    pub files: BTreeMap<String, File>,
    /// Symbolic links and devices, which are never followed or copied.
    pub passed_over: Vec<String>,
}

impl Limit {
    pub fn check(self, what: &str, files: usize, bytes: u64) -> Result<()> {
        if files <= self.files && bytes <= self.mebibytes << 20 {
            return Ok(());
        }
        let Self { files, mebibytes } = self;
        let message = format!("{what} holds more than {files} files or {mebibytes} MiB");
        Err(Error::new(message)
            .hint("check that it is the right one, or take out what is not needed"))
    }
}

impl Tree {
    /// Leaves out `.git`, `node_modules` and what `wanted` refuses.
    pub fn read(folder: &Path, limit: Limit, wanted: impl Fn(&str) -> bool) -> Result<Self> {
        let found = files::walk(folder, |path| {
            let name = path.rsplit('/').next().unwrap_or(path);
            !super::places::is_one_of(name, &[".git", "node_modules"]) && wanted(path)
        })?;
        let bytes = found.iter().map(|(_, metadata)| metadata.len()).sum();
        limit.check(&folder.display().to_string(), found.len(), bytes)?;
        let mut tree = Self::default();
        for (path, metadata) in found {
            if metadata.is_file() {
                let bytes = fs_err::read(folder.join(&path))?;
                let executable = is_executable(&metadata.permissions());
                tree.files.insert(path, File { bytes, executable });
            } else {
                tree.passed_over.push(path);
            }
        }
        Ok(tree)
    }

    /// Adds the files of `other`, with `prefix` before their paths.
    pub fn graft(&mut self, prefix: &str, other: Self) {
        let files = other.files.into_iter();
        self.files
            .extend(files.map(|(path, file)| (format!("{prefix}{path}"), file)));
        let passed_over = other.passed_over.iter();
        self.passed_over
            .extend(passed_over.map(|path| format!("{prefix}{path}")));
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        let paths = self.passed_over.iter();
        paths.map(|path| format!("{path} is left out: it is a link, or not a plain file"))
    }
}

impl File {
    pub fn plain(bytes: Vec<u8>) -> Self {
        Self {
            bytes,
            executable: false,
        }
    }

    pub fn stage(&self, changes: &mut Changes, folder: &Path, path: &str) -> Result<()> {
        changes.write(folder, path, self.bytes.clone())?;
        #[cfg(unix)]
        if self.executable {
            let permissions = std::os::unix::fs::PermissionsExt::from_mode(0o755);
            changes.permit(folder, path, permissions)?;
        }
        Ok(())
    }
}

#[cfg(unix)]
fn is_executable(permissions: &Permissions) -> bool {
    std::os::unix::fs::PermissionsExt::mode(permissions) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &Permissions) -> bool {
    false
}
