//! Where a repository keeps its folders and ours, read from its files with no git process.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::sys::{files, ids, paths};

pub struct Layout {
    /// The git folder that all worktrees share. For a project in no repository, it is ours.
    pub common_dir: PathBuf,
    /// From the top to the project: empty, or ending in `/`.
    pub prefix: String,
}

impl Layout {
    pub fn of(project: &Path) -> Result<Self> {
        let Some(top) = project.ancestors().find(|top| top.join(".git").exists()) else {
            return Ok(Self {
                common_dir: borrowed_dir(project)?,
                prefix: String::new(),
            });
        };
        let git_dir = pointed_to(&top.join(".git")).unwrap_or_else(|| top.join(".git"));
        let common_dir = pointed_to(&git_dir.join("commondir")).unwrap_or(git_dir);
        let prefix = paths::show(project, top);
        Ok(Self {
            common_dir: dunce::canonicalize(&common_dir).unwrap_or(common_dir),
            prefix: if top == project { prefix } else { prefix + "/" },
        })
    }

    /// Private to the user, and shared by all worktrees of the repository.
    pub fn state_dir(&self) -> PathBuf {
        self.common_dir.join(scope(&self.prefix))
    }

    /// The project's folder in each worktree of the repository.
    pub fn in_each_worktree(&self) -> Vec<PathBuf> {
        let linked = self.common_dir.join("worktrees").read_dir();
        let linked = linked.into_iter().flatten().flatten();
        let links = linked.filter_map(|entry| pointed_to(&entry.path().join("gitdir")));
        let main = Some(self.common_dir.clone()).filter(|folder| folder.ends_with(".git"));
        let tops = links.chain(main);
        tops.filter_map(|link| Some(link.parent()?.join(&self.prefix)))
            .collect()
    }
}

/// The path in one of git's one-line files, which may be relative to that file's folder.
fn pointed_to(file: &Path) -> Option<PathBuf> {
    let text = files::read_head(file, 8192).ok()?;
    let path = text.trim_start_matches("gitdir: ").trim_end();
    Some(file.parent()?.join(path))
}

/// The repository that stands in for a project that has none.
pub(super) fn borrowed_dir(project: &Path) -> Result<PathBuf> {
    Ok(paths::user_dir()?
        .join("repositories")
        .join(paths::key_for(project)))
}

/// A key that separates the state and the refs of several teams in one repository.
pub fn scope(prefix: &str) -> String {
    match prefix {
        "" => "squad-oc".into(),
        prefix => format!("squad-oc/teams/{}", ids::digest(prefix, 12)),
    }
}

/// Where the tasks of the team with this state folder have their checkouts.
pub fn checkouts_dir(state_dir: &Path) -> Result<PathBuf> {
    Ok(paths::user_dir()?
        .join("checkouts")
        .join(paths::key_for(state_dir)))
}
