//! What a command is about to do, to be shown before it is done.

use std::path::{Component, Path, PathBuf};

use super::hazards::{self, Hazard};
use crate::error::Result;
use crate::scaffold::Outcome;
use crate::sys::changes::Changes;
use crate::sys::{files, ids, paths};
use crate::team::Project;

#[derive(Debug)]
pub struct Plan {
    pub changes: Changes,
    pub notes: Vec<String>,
    /// What would run automatically afterwards, and so needs the user's consent.
    pub hazards: Vec<Hazard>,
    /// The text of files that are replaced or removed, and might exist nowhere else.
    to_save: Vec<(PathBuf, Vec<u8>)>,
    root: PathBuf,
}

impl Plan {
    /// Locks the project and its team.
    pub(super) fn begin(project: &Project) -> Result<Self> {
        Ok(Self::of(project, project.begin_changes()?))
    }

    pub(super) fn of(project: &Project, changes: Changes) -> Self {
        Self {
            changes,
            notes: Vec::new(),
            hazards: Vec::new(),
            to_save: Vec::new(),
            root: project.root.clone(),
        }
    }

    pub(super) fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// Plans a backup of the file, unless its content already equals `replacement`.
    pub(super) fn save(
        &mut self,
        folder: &Path,
        path: &str,
        replacement: Option<&[u8]>,
    ) -> Result<()> {
        let present = self.changes.read(folder, path)?;
        if let Some(bytes) = present.filter(|bytes| Some(bytes.as_slice()) != replacement) {
            let path = folder.join(path);
            let parts = path.strip_prefix(&self.root).unwrap_or(&path).components();
            let name = parts.filter(|part| matches!(part, Component::Normal(_)));
            self.to_save.push((name.collect(), bytes));
        }
        Ok(())
    }

    /// Looks for hazards. Call it for changes that came from someone else.
    pub(super) fn find_hazards(&mut self) {
        self.hazards = self.changes.iter().flat_map(hazards::of).collect();
    }

    pub fn apply(mut self) -> Result<Outcome> {
        if !self.to_save.is_empty() {
            let time = jiff::Timestamp::now().strftime("%Y-%m-%d-%H%M%S");
            let backups = paths::user_dir()?
                .join("backups")
                .join(paths::key_for(&self.root));
            let folder = backups.join(format!("{time}-{}", ids::random(4)));
            files::create_private_dir(&folder)?;
            for (name, bytes) in &self.to_save {
                files::write(&folder.join(name), bytes)?;
            }
            let folder = folder.display();
            self.note(format!("what was replaced or removed is saved in {folder}"));
        }
        self.changes.apply()?;
        Ok(self.preview())
    }

    pub fn preview(self) -> Outcome {
        Outcome {
            changes: self.changes,
            notes: self.notes,
            conflicts: Vec::new(),
        }
    }
}
