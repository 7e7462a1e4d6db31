//! Changes to several files that happen together or not at all, and cannot leave their folder.
//!
//! Every file is named by a `folder` that the program chose and a `relative` path that may come
//! from anywhere. Nothing is touched before [`Changes::apply`], so dropping the set is a dry run.

use std::collections::HashMap;
use std::fs::Permissions;
use std::path::{Component, Path, PathBuf};

use super::files;
use super::lock::Lock;
use crate::error::{Error, Result};

#[derive(Debug)]
pub struct Changes {
    root: PathBuf,
    locks: HashMap<PathBuf, Lock>,
    staged: Vec<Change>,
    /// The index in `staged` of each real path.
    places: HashMap<PathBuf, usize>,
}

#[derive(Debug)]
pub struct Change {
    /// From the root if it lies inside, with `/` between its parts.
    pub name: String,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    path: PathBuf,
    folder: PathBuf,
    /// The permissions that the file gets if it is created.
    permissions: Option<Permissions>,
}

impl Changes {
    /// Locks `root` until the set is dropped. Begin before reading what you will change.
    pub fn begin(root: &Path) -> Result<Self> {
        let mut changes = Self {
            root: root.to_owned(),
            locks: HashMap::new(),
            staged: Vec::new(),
            places: HashMap::new(),
        };
        changes.lock(root)?;
        Ok(changes)
    }

    /// Also locks `folder`, such as a team that several projects share.
    pub fn lock(&mut self, folder: &Path) -> Result<()> {
        let folder = resolve(folder)?;
        if folder.is_dir() && !self.locks.contains_key(&folder) {
            let lock = Lock::acquire_folder(&folder)?;
            self.locks.insert(folder, lock);
        }
        Ok(())
    }

    /// The file as it will be after the changes staged so far.
    pub fn read(&self, folder: &Path, relative: impl AsRef<Path>) -> Result<Option<Vec<u8>>> {
        let path = self.confine(folder, relative.as_ref())?;
        match self.places.get(&path) {
            Some(place) => Ok(self.staged[*place].after.clone()),
            None => files::read_bytes(&path),
        }
    }

    pub fn write(
        &mut self,
        folder: &Path,
        relative: impl AsRef<Path>,
        content: impl Into<Vec<u8>>,
    ) -> Result<()> {
        self.change(folder, relative.as_ref())?.after = Some(content.into());
        Ok(())
    }

    /// Writes the file only if there is none.
    pub fn create(
        &mut self,
        folder: &Path,
        relative: impl AsRef<Path>,
        content: impl Into<Vec<u8>>,
    ) -> Result<()> {
        let change = self.change(folder, relative.as_ref())?;
        change.after.get_or_insert_with(|| content.into());
        Ok(())
    }

    /// Sets the permissions that a staged file gets if it has to be made.
    pub fn permit(
        &mut self,
        folder: &Path,
        relative: impl AsRef<Path>,
        permissions: Permissions,
    ) -> Result<()> {
        self.change(folder, relative.as_ref())?.permissions = Some(permissions);
        Ok(())
    }

    /// Removes a file, or every file in a folder. Folders left empty go too.
    pub fn remove(&mut self, folder: &Path, relative: impl AsRef<Path>) -> Result<()> {
        for file in self.files_at(folder, relative.as_ref())? {
            self.change(folder, &file)?.after = None;
        }
        Ok(())
    }

    /// Moves a file or a folder, never onto one that exists.
    pub fn rename(
        &mut self,
        folder: &Path,
        from: impl AsRef<Path>,
        to: impl AsRef<Path>,
    ) -> Result<()> {
        let (from, to) = (from.as_ref(), to.as_ref());
        if !self.files_at(folder, to)?.is_empty() {
            let [from, to] = [from, to].map(|path| self.name_of(&folder.join(path)));
            return Err(
                Error::new(format!("cannot move {from} to {to}, which exists"))
                    .hint(format!("move {to} out of the way first")),
            );
        }
        for file in self.files_at(folder, from)? {
            let old = self.change(folder, &file)?;
            let (content, permissions) = (old.after.take(), old.permissions.clone());
            let new: PathBuf = to.iter().chain(file.strip_prefix(from)?).collect();
            let new = self.change(folder, &new)?;
            (new.after, new.permissions) = (content, permissions);
        }
        Ok(())
    }

    /// The files that would differ, in the order staged.
    pub fn iter(&self) -> impl Iterator<Item = &Change> {
        self.staged
            .iter()
            .filter(|change| change.before != change.after)
    }

    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    /// Writes in the order staged, then removes, so that a crash leaves every text in some file.
    /// After an error, what was done is undone.
    pub fn apply(&self) -> Result<()> {
        let mut pending: Vec<&Change> = self.iter().collect();
        pending.sort_by_key(|change| change.after.is_none());
        for (done, change) in pending.iter().enumerate() {
            let Err(error) = change.put(change.after.as_deref()) else {
                continue;
            };
            let undone = pending[..done].iter().rev();
            let stuck = undone.filter(|change| change.put(change.before.as_deref()).is_err());
            let stuck: Vec<&str> = stuck.map(|change| change.name.as_str()).collect();
            return Err(error.hint(if stuck.is_empty() {
                "nothing was changed; correct that and run the command again".to_owned()
            } else {
                format!("these changes could not be undone: {}", stuck.join(", "))
            }));
        }
        Ok(())
    }

    fn change(&mut self, folder: &Path, relative: &Path) -> Result<&mut Change> {
        let path = self.confine(folder, relative)?;
        if let Some(place) = self.places.get(&path) {
            return Ok(&mut self.staged[*place]);
        }
        let before = files::read_bytes(&path)?;
        let real_folder = resolve(folder)?;
        self.places.insert(path.clone(), self.staged.len());
        Ok(self.staged.push_mut(Change {
            name: self.name_of(&folder.join(relative)),
            after: before.clone(),
            permissions: before
                .as_ref()
                .and_then(|_| Some(path.metadata().ok()?.permissions())),
            before,
            folder: real_folder,
            path,
        }))
    }

    /// The files that will be at or below `relative`. A link is refused: it could not be put back.
    fn files_at(&self, folder: &Path, relative: &Path) -> Result<Vec<PathBuf>> {
        let top = self.confine(folder, relative)?;
        let mut found = Vec::new();
        let mut unvisited = vec![relative.to_owned()];
        while let Some(next) = unvisited.pop() {
            let path = folder.join(&next);
            if path.is_symlink() {
                return Err(
                    Error::new(format!("{} is a symbolic link", self.name_of(&path)))
                        .hint("remove the link, or replace it with a copy"),
                );
            } else if path.is_dir() {
                for entry in fs_err::read_dir(path)? {
                    unvisited.push(next.join(entry?.file_name()));
                }
            } else if path.exists() && !self.places.contains_key(&resolve(&path)?) {
                found.push(next);
            }
        }
        let staged = self.staged.iter().filter(|change| change.after.is_some());
        let staged = staged.filter_map(|change| change.path.strip_prefix(&top).ok());
        found.extend(staged.map(|rest| relative.iter().chain(rest).collect()));
        found.sort();
        Ok(found)
    }

    /// The real path of the file, if no name, `..` or link takes it out of `folder` or into `.git`.
    fn confine(&self, folder: &Path, relative: &Path) -> Result<PathBuf> {
        let is_plain = |part: Component| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
        let is_inside =
            |path: &Path| path.components().next().is_some() && path.components().all(is_plain);
        if !is_inside(relative) {
            let (relative, folder) = (relative.display(), folder.display());
            return Err(
                Error::new(format!("`{relative}` is not a plain path inside {folder}"))
                    .hint("use a relative name without `..` or `.git`"),
            );
        }
        let named = folder.join(relative);
        let path = resolve(&named)?;
        let stays_in = |top: &Path| {
            let top = resolve(top)?;
            Ok::<_, Error>(path.strip_prefix(top).is_ok_and(is_inside))
        };
        if !stays_in(folder)? || folder.starts_with(&self.root) && !stays_in(&self.root)? {
            let (name, path) = (self.name_of(&named), path.display());
            return Err(Error::new(format!(
                "a symbolic link leads {name} out of its folder, to {path}"
            ))
            .hint("replace the link with a real file or folder; `squad-oc link` shares a team"));
        }
        Ok(path)
    }

    fn name_of(&self, path: &Path) -> String {
        super::paths::show(path, &self.root)
    }
}

/// `path` with the links resolved in as much of it as exists.
fn resolve(path: &Path) -> Result<PathBuf> {
    let exists = |path: &&Path| path.symlink_metadata().is_ok();
    let existing = path.ancestors().find(exists).unwrap_or(path);
    let real = dunce::canonicalize(existing).map_err(|error| {
        let error = Error::from(error).context(format!("cannot follow {}", existing.display()));
        error.hint("if it is a symbolic link to nothing, remove it")
    })?;
    Ok(real.iter().chain(path.strip_prefix(existing)?).collect())
}

impl Change {
    /// `created`, `updated` or `removed`.
    pub fn verb(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "created",
            (_, None) => "removed",
            _ => "updated",
        }
    }

    pub fn diff(&self) -> String {
        let [before, after] = [&self.before, &self.after]
            .map(|side| files::decode(side.as_deref().unwrap_or_default()));
        if before.contains('\0') || after.contains('\0') {
            return format!("Binary file {} {}\n", self.name, self.verb());
        }
        let mut options = diffy::DiffOptions::new();
        options.set_original_filename(format!("a/{}", self.name));
        options.set_modified_filename(format!("b/{}", self.name));
        options.create_patch(&before, &after).to_string()
    }

    fn put(&self, content: Option<&[u8]>) -> Result<()> {
        let Some(content) = content else {
            files::remove(&self.path)?;
            for parent in self.path.ancestors().skip(1) {
                if parent == self.folder || std::fs::remove_dir(parent).is_err() {
                    break;
                }
            }
            return Ok(());
        };
        let to_give = self.permissions.as_ref().filter(|_| !self.path.exists());
        files::write(&self.path, content)?;
        if let Some(permissions) = to_give {
            fs_err::set_permissions(&self.path, permissions.clone())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
