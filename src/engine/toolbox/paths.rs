//! Keeping the file tools, which run outside the sandbox, to what commands can reach.

use std::path::{Component, Path, PathBuf};

use super::Setup;
use crate::error::{Context, Error, Result};
use crate::sys::paths;

impl Setup {
    /// Where `path` leads, if that is in the checkout, the temp folder, the saved output or a skill.
    pub(super) fn readable(&self, path: &str) -> Result<PathBuf> {
        let skills = self.skills.iter().map(|skill| &skill.folder);
        self.resolve(path, skills.chain([&self.outputs]).collect())
    }

    /// Where `path` leads, if a file may be written there.
    pub(super) fn writable(&self, path: &str) -> Result<PathBuf> {
        let real = self.resolve(path, Vec::new())?;
        if let Ok(inside) = real.strip_prefix(&self.enclosure.root) {
            if inside.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
                return Err(Error::new(format!(
                    "{path} belongs to git, and is not yours to change"
                )));
            }
            self.require("edit", &real)?;
        }
        if real.is_dir() {
            return Err(Error::new(format!("{path} is a folder")));
        }
        Ok(real)
    }

    /// Rules name a path from the project's folder or from the top of the repository.
    pub(super) fn require(&self, tool: &str, real: &Path) -> Result<()> {
        let spellings = [&self.directory, &self.enclosure.root].map(|base| paths::show(real, base));
        self.permissions
            .require(tool, &[&spellings[0], &spellings[1]])
    }

    /// `real` as the model would write it.
    pub(super) fn show(&self, real: &Path) -> String {
        if let Some(temp) = &self.enclosure.temp
            && real.starts_with(&temp.real)
        {
            let seen = temp.seen.join(paths::show(real, &temp.real));
            return seen.display().to_string();
        }
        let is_in_checkout = |folder: &&Path| folder.starts_with(&self.enclosure.root);
        let folders = self.directory.ancestors().take_while(is_in_checkout);
        let shared = folders.enumerate().find(|(_, it)| real.starts_with(it));
        let (levels, folder) = shared.unwrap_or((0, &self.directory));
        "../".repeat(levels) + &paths::show(real, folder)
    }

    fn resolve(&self, path: &str, also: Vec<&PathBuf>) -> Result<PathBuf> {
        let (root, temp) = (&self.enclosure.root, self.enclosure.temp.as_ref());
        let mut written = self.directory.join(path);
        if let Some(temp) = &temp
            && let Ok(inside) = written.strip_prefix(&temp.seen)
        {
            written = temp.real.join(inside);
        }
        let link = written
            .read_link()
            .map(|to| format!(", a link to {},", to.display()));
        let link = link.unwrap_or_default();
        let real = destination(&written)
            .context(|| format!("cannot follow {path}{}", link.trim_end_matches(',')))?;
        let mut folders = also
            .into_iter()
            .chain([root])
            .chain(temp.map(|it| &it.real));
        if !folders.any(|folder| real.starts_with(folder)) {
            let message = format!("{path}{link} is outside the checkout");
            return Err(Error::new(message).hint("give a path from the project's folder"));
        }
        if real.exists() && !real.is_file() && !real.is_dir() {
            return Err(Error::new(format!("{path} is not a file")));
        }
        Ok(real)
    }
}

/// Has the system resolve the part of `path` that exists. Fails for a link to nothing.
fn destination(path: &Path) -> Result<PathBuf> {
    let exists = |part: &&Path| part.symlink_metadata().is_ok();
    let existing = path.ancestors().find(exists).unwrap_or(path);
    let rest = path.strip_prefix(existing)?;
    if rest.components().any(|part| part == Component::ParentDir) {
        return Err(Error::new("a folder before `..` does not exist"));
    }
    let mut real = dunce::canonicalize(existing)?;
    real.extend(rest);
    Ok(real)
}
