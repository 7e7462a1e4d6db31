//! Installing someone else's files so that they can be updated and removed without harm.
//!
//! `.squad/installed.json` has a digest of each file as it was installed. A file that still has it
//! is ours to replace or remove; any other is the user's.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::places::{self, INSTALLED};
use super::plan::Plan;
use super::registry;
use super::tree::{File, Tree};
use crate::error::{Error, Result};
use crate::scaffold::Record;
use crate::sys::ids;
use crate::team::Project;

const VERSION: u32 = 1;
/// The two prefixes of an installed file's path. The second stands for the team, wherever it lives.
pub const HOST: &str = ".opencode/";
pub const TEAM: &str = ".squad/";

#[derive(Debug, Default, Serialize, Deserialize)]
struct Installed {
    version: u32,
    /// By `pack:SOURCE`, `upstream:NAME` or `plugin:NAME`.
    installs: BTreeMap<String, Install>,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Install {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    files: BTreeMap<String, String>,
}

pub struct Installer<'a> {
    pub plan: Plan,
    project: &'a Project,
    team: PathBuf,
    installs: BTreeMap<String, Install>,
    generated: Record,
}

/// Everything that is installed, by its key.
pub fn all(project: &Project) -> Result<BTreeMap<String, Install>> {
    let installed: Installed = registry::load(project, INSTALLED)?;
    if installed.version > VERSION {
        let message = format!(".squad/{INSTALLED} was written by a newer squad-oc");
        return Err(Error::new(message).hint("install a newer squad-oc"));
    }
    Ok(installed.installs)
}

impl<'a> Installer<'a> {
    pub fn new(project: &'a Project, plan: Plan) -> Result<Self> {
        Ok(Self {
            plan,
            project,
            team: project.team_dir()?,
            installs: all(project)?,
            generated: Record::load(project)?,
        })
    }

    pub fn has(&self, key: &str) -> bool {
        self.installs.contains_key(key)
    }

    /// Makes the files of `key` those of `tree`. With `force`, edits below `.opencode/` are overwritten.
    pub fn install(
        &mut self,
        key: &str,
        tree: &Tree,
        commit: Option<String>,
        force: bool,
    ) -> Result<()> {
        let mut former = self.installs.remove(key).unwrap_or_default().files;
        let mut files = BTreeMap::new();
        for (path, file) in &tree.files {
            let recorded = former.remove(path);
            if let Some(digest) = self.put(path, file, recorded, force)? {
                files.insert(path.clone(), digest);
            }
        }
        self.take_away(&former)?;
        self.installs.insert(key.into(), Install { commit, files });
        self.plan.notes.extend(tree.notes());
        Ok(())
    }

    /// Returns the digest to record, if the file is this install's.
    fn put(
        &mut self,
        path: &str,
        file: &File,
        recorded: Option<String>,
        force: bool,
    ) -> Result<Option<String>> {
        let (folder, relative) = self.place_of(path)?;
        let new = digest(&file.bytes);
        if let Some(present) = self.plan.changes.read(&folder, relative)? {
            let present = digest(&present);
            if present == new {
                return Ok((recorded.is_some() || self.is_wanted(path, &new)).then_some(new));
            }
            let generated = self.generated_text(path);
            let is_generated = generated.is_some_and(|text| digest(text.as_bytes()) == present);
            if recorded.as_ref() != Some(&present) && !is_generated {
                if !path.starts_with(HOST) {
                    return Ok(recorded);
                } else if !force {
                    let note = format!("{path} differs here and is kept; --force replaces it");
                    self.plan.note(note);
                    return Ok(recorded);
                }
                self.plan.save(&folder, relative, None)?;
            }
        }
        file.stage(&mut self.plan.changes, &folder, relative)?;
        Ok(Some(new))
    }

    /// Takes over the files that an install by the Go tool left, if they are still as in `tree`.
    pub fn adopt(&mut self, key: &str, tree: &Tree) {
        if self.has(key) {
            return;
        }
        let install = self.installs.entry(key.to_owned()).or_default();
        for (path, file) in &tree.files {
            install.files.insert(path.clone(), digest(&file.bytes));
        }
    }

    pub fn uninstall(&mut self, key: &str, keep_files: bool) -> Result<()> {
        let former = self.installs.remove(key).filter(|_| !keep_files);
        self.take_away(&former.unwrap_or_default().files)
    }

    fn take_away(&mut self, files: &BTreeMap<String, String>) -> Result<()> {
        for (path, recorded) in files {
            let (folder, relative) = self.place_of(path)?;
            let present = self.plan.changes.read(&folder, relative)?;
            let Some(present) = present.filter(|_| !self.is_wanted(path, recorded)) else {
                continue;
            };
            if digest(&present) != *recorded {
                self.plan
                    .note(format!("{path} was edited here, so it stays"));
            } else if let Some(text) = self.generated_text(path) {
                let text = text.to_owned();
                self.plan.changes.write(&folder, relative, text)?;
            } else {
                self.plan.changes.remove(&folder, relative)?;
            }
        }
        Ok(())
    }

    /// Whether another install brought the very same file.
    fn is_wanted(&self, path: &str, digest: &str) -> bool {
        let mut others = self.installs.values();
        others.any(|other| other.files.get(path).is_some_and(|theirs| theirs == digest))
    }

    fn generated_text(&self, path: &str) -> Option<&str> {
        self.generated.files.get(path)?.as_deref()
    }

    fn place_of<'p>(&self, path: &'p str) -> Result<(PathBuf, &'p str)> {
        match (path.strip_prefix(HOST), path.strip_prefix(TEAM)) {
            (Some(rest), _) => Ok((self.project.root.join(HOST), rest)),
            (_, Some(rest)) if places::is_local(rest) => Ok((self.project.local_dir(), rest)),
            (_, Some(rest)) => Ok((self.team.clone(), rest)),
            _ => Err(Error::new(format!("`{path}` cannot have been installed"))
                .hint(format!("take it out of .squad/{INSTALLED}"))),
        }
    }

    pub fn finish(mut self) -> Result<Plan> {
        let changes = &mut self.plan.changes;
        if self.installs.is_empty() {
            changes.remove(&self.project.local_dir(), INSTALLED)?;
        } else {
            let installed = Installed {
                version: VERSION,
                installs: self.installs,
            };
            registry::stage(changes, self.project, INSTALLED, &installed)?;
        }
        self.plan.find_hazards();
        Ok(self.plan)
    }
}

/// Git may change a text's line endings in a teammate's clone, and that is no edit.
fn digest(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) => ids::digest(text.replace("\r\n", "\n"), 32),
        Err(_) => ids::digest(bytes, 32),
    }
}
