//! Where a pack, a marketplace or a team comes from: a folder, or a git URL.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::error::{Error, Result};
use crate::git;
use crate::sys::{files, paths, secrets};
use crate::team::roster::Roster;
use crate::team::{Project, ROSTER};

/// A source whose files can be read.
#[derive(Debug)]
pub struct Fetched {
    /// Absolute, with links resolved.
    pub dir: PathBuf,
    /// If the source is a git repository.
    pub commit: Option<String>,
    _clone: Option<TempDir>,
}

/// Whether git is needed to read `source`, which is relative to `base` if it is a path.
pub fn is_remote(source: &str, base: &Path) -> bool {
    let folder = base.join(source);
    if folder.is_dir() {
        folder.join("HEAD").is_file() && folder.join("objects").is_dir()
    } else {
        source.contains("://")
            || source.starts_with("git@")
            || source.trim_end_matches('/').ends_with(".git")
    }
}

/// `typed`, which is relative to `here`, as it is stored: a path is relative to the project.
pub fn to_store(typed: &str, here: &Path, project: &Project) -> Result<String> {
    let typed = typed.trim();
    if typed.is_empty() {
        return Err(Error::usage("the source is empty").hint("give a folder or a git URL"));
    }
    let user = typed
        .split_once("://")
        .and_then(|(_, rest)| rest.split('/').next()?.rsplit_once('@'));
    if user.is_some_and(|(user, _)| user.contains(':')) || secrets::contains(typed) {
        return Err(Error::usage(
            "the URL holds a password or a token, and would be stored in .squad/",
        )
        .hint("leave it out; git's credential helper or an SSH key can supply it"));
    }
    let is_url = !here.join(typed).exists() && is_remote(typed, here);
    Ok(if is_url || here == project.root {
        typed.to_owned()
    } else {
        from_project(Path::new(typed), here, project)
    })
}

/// The path that would be typed in the project's folder, so that it does not need `here` to exist.
fn from_project(typed: &Path, here: &Path, project: &Project) -> String {
    let (mut folder, mut rest) = (here.to_owned(), typed.strip_prefix(".").unwrap_or(typed));
    while folder != project.root
        && let Ok(after) = rest.strip_prefix("..")
    {
        folder.pop();
        rest = after;
    }
    let path: PathBuf = folder.join(rest).components().collect();
    match paths::show(&path, &project.root) {
        own if own.is_empty() => ".".to_owned(),
        other => other,
    }
}

pub async fn fetch(source: &str, base: &Path) -> Result<Fetched> {
    let (dir, clone) = if is_remote(source, base) {
        let scratch = tempfile::tempdir()?;
        let dir = scratch.path().join("source");
        clone(source, None, base, &dir).await?;
        (dir, Some(scratch))
    } else {
        (require_folder(source, base)?, None)
    };
    let commit = if dir.join(".git").exists() {
        git::commit_in(&dir).await?
    } else {
        None
    };
    Ok(Fetched {
        dir: dunce::canonicalize(dir)?,
        commit,
        _clone: clone,
    })
}

pub fn require_folder(source: &str, base: &Path) -> Result<PathBuf> {
    let folder = base.join(source);
    if folder.is_dir() {
        Ok(folder)
    } else {
        Err(Error::new(format!("{source} is not a folder")).hint("give a folder or a git URL"))
    }
}

/// The newest commit only.
pub async fn clone(url: &str, branch: Option<&str>, base: &Path, into: &Path) -> Result<()> {
    crate::ui::busy(&format!("Fetching {url}"));
    git::clone(url, branch, base, into).await
}

/// The real place of `relative`, if neither `..` nor a link takes it out of `top`.
pub fn inside(top: &Path, relative: &str) -> Option<PathBuf> {
    let real = dunce::canonicalize(top.join(relative)).ok()?;
    let mut parts = real.strip_prefix(top).ok()?.iter();
    parts.all(|part| part != ".git").then(|| real.clone())
}

/// The team's folder in `folder`, which errors call `name`.
pub fn team_in(folder: &Path, name: &str) -> Result<PathBuf> {
    let rosters = [ROSTER, ".squad/team.md"].into_iter();
    let mut found = rosters.filter_map(|roster| inside(folder, roster));
    let roster = found.find(|roster| roster.is_file()).ok_or_else(|| {
        Error::new(format!("{name} holds no team.md or .squad/team.md"))
            .hint("run `squad-oc init` there first")
    })?;
    let team = roster.parent().unwrap_or(folder);
    let roster = Roster::parse(&files::read_text(&roster)?.unwrap_or_default());
    if roster.main_table().is_none() {
        let message = format!("the team.md of {name} has no table of members");
        return Err(Error::new(message).hint("add a member there with `squad-oc cast --add NAME`"));
    }
    Ok(team.to_owned())
}
