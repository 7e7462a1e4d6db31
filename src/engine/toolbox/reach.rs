//! Keeping the file tools, which run outside the sandbox, inside the checkout.

use std::path::{Component, Path, PathBuf};

use super::Order;
use crate::error::{Context, Error, Result};

impl Order {
    /// Where `path` leads, if that is a file or folder in the checkout, or a place for one.
    pub(super) fn reach(&self, path: &str) -> Result<PathBuf> {
        // After a link, `..` means one thing to the system and another to a path library.
        if Path::new(path)
            .components()
            .any(|part| part == Component::ParentDir)
        {
            return Err(Error::new(format!("write {path} without `..`")));
        }
        let root = &self.enclosure.root;
        let real =
            destination(&self.directory.join(path)).context(|| format!("cannot follow {path}"))?;
        if !real.starts_with(root) {
            return Err(Error::new(format!(
                "{path} is outside the checkout, {}",
                root.display()
            )));
        }
        if real.exists() && !real.is_file() && !real.is_dir() {
            return Err(Error::new(format!("{path} is not a file")));
        }
        Ok(real)
    }

    pub(super) fn reach_to_write(&self, path: &str) -> Result<PathBuf> {
        let real = self.reach(path)?;
        let mut parts = real.strip_prefix(&self.enclosure.root)?.iter();
        if parts.any(|part| part.eq_ignore_ascii_case(".git")) {
            return Err(Error::new(format!(
                "{path} belongs to git, and is not yours to change"
            )));
        }
        Ok(real)
    }
}

/// Resolves the part of `path` that exists. Fails for a link to nothing.
fn destination(path: &Path) -> Result<PathBuf> {
    let mut above = path.ancestors();
    let existing = above
        .find(|part| part.symlink_metadata().is_ok())
        .unwrap_or(path);
    let mut real = dunce::canonicalize(existing)?;
    real.extend(path.strip_prefix(existing)?);
    Ok(real)
}
