//! The local clone of a team that is linked by URL.
//!
//! Its `HEAD` is the last commit seen on the remote, and whatever is not yet shared is an
//! uncommitted change. Merges are made away from the files, so a conflict leaves them untouched.

use std::path::{Path, PathBuf};

use super::{places, source};
use crate::error::{Context, Error, Result};
use crate::git::Repository;
use crate::sys::lock::Lock;
use crate::sys::{files, paths, secrets};
use crate::team::Project;
use crate::team::memory::Kind;

/// Both sides' additions to a memory file are kept.
const ATTRIBUTES: &str = "decisions*.md merge=union\nknowledge*.md merge=union\n\
    history*.md merge=union\nwisdom.md merge=union\n**/log/*.md merge=union\n";
const PUSH_ATTEMPTS: usize = 3;

pub struct TeamClone {
    repository: Repository,
    pub branch: String,
}

/// Makes the clone if there is none, and returns its folder.
pub async fn ensure(url: &str, branch: Option<&str>, base: &Path) -> Result<PathBuf> {
    let folder = Project::clone_folder(url)?;
    let links = paths::user_dir()?.join("links");
    files::create_private_dir(&links)?;
    let _lock = Lock::acquire_folder(&links)?;
    if !folder.exists() {
        let scratch = tempfile::tempdir_in(&links)?;
        let fresh = scratch.path().join("clone");
        source::clone(url, branch, base, &fresh).await?;
        super::link::team_in(&dunce::canonicalize(&fresh)?, url)?;
        fs_err::rename(fresh, &folder)?;
    }
    Ok(dunce::canonicalize(folder)?)
}

impl TeamClone {
    pub async fn open(team: &Path, folder: &Path) -> Result<Self> {
        let damaged = |problem: &str| {
            Error::new(format!("{} {problem}", folder.display()))
                .hint("move that folder away, then run `squad-oc link --sync` to clone it again")
        };
        if !folder.join(".git").is_dir() {
            return Err(damaged("is not a git clone"));
        }
        let repository = Repository::open(team).await?;
        let branch = repository.git(&["symbolic-ref", "--quiet", "--short", "HEAD"]);
        let branch = branch
            .answer()
            .await?
            .ok_or_else(|| damaged("is not on a branch"))?;
        Ok(Self { repository, branch })
    }

    pub async fn head(&self) -> Result<String> {
        Ok(self.repository.revision("HEAD").await?.commit)
    }

    /// Takes in the remote's commits, and keeps every local edit.
    pub async fn sync(&self) -> Result<()> {
        let git = |args: &[&str]| self.repository.git(args);
        let tracking = format!("refs/remotes/origin/{}", self.branch);
        let base = git(&["merge-base", "HEAD", &tracking]).text().await?;
        let theirs = self.repository.fetch(&self.branch).await?;
        if theirs.commit != base {
            let ours = self.tree_with(&self.changed().await?).await?;
            let merged = self.merge(&base, &ours, &theirs.tree).await;
            let updated = match merged {
                Ok(tree) => git(&["read-tree", "-m", "-u", &ours, &tree]).run().await,
                Err(error) => Err(error),
            };
            if updated.is_err() {
                git(&["reset", "--quiet"]).run().await?;
                return updated;
            }
        }
        self.settle_on(&theirs.commit).await
    }

    /// Both sides get `base` as their parent, so a remote whose history was rewritten merges too.
    async fn merge(&self, base: &str, ours: &str, theirs: &str) -> Result<String> {
        let git = |args: &[&str]| self.repository.git(args);
        files::write(
            &self.repository.common_dir.join("info/attributes"),
            ATTRIBUTES,
        )?;
        // In the default style git merges the lines that two new entries share, and garbles both.
        git(&["config", "merge.conflictStyle", "diff3"])
            .run()
            .await?;
        let parent = [base.to_owned()];
        let ours = self
            .repository
            .commit(ours, &parent, "Local", false)
            .await?;
        let theirs = self
            .repository
            .commit(theirs, &parent, "Remote", false)
            .await?;
        let merge = self.repository.merge(&ours.commit, &theirs.commit).await?;
        if merge.conflicts.is_empty() {
            return Ok(merge.tree);
        }
        let (files, top) = (merge.conflicts.join(", "), self.repository.top.display());
        Err(Error::new(format!("both you and the remote changed {files}")).hint(format!(
            "nothing was changed; in {top}, copy your version elsewhere, run `git restore` on it, and sync again"
        )))
    }

    /// Shares what is new, and returns its paths. `all` includes more than memory.
    pub async fn push(&self, all: bool) -> Result<Vec<String>> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            self.sync().await?;
            let mut paths = self.changed().await?;
            paths.retain(|path| all || Kind::of(path).is_some());
            if paths.is_empty() {
                return Ok(paths);
            }
            let commit = self.commit(&paths).await;
            self.repository.git(&["reset", "--quiet"]).run().await?;
            let commit = commit?;
            match self.repository.push(&commit, &self.branch).await {
                Ok(()) => return self.settle_on(&commit).await.map(|()| paths),
                Err(error) if attempts == PUSH_ATTEMPTS => {
                    return Err(error
                        .hint("nothing is lost; check that you may push there, then try again"));
                }
                // Most often a teammate pushed first.
                Err(_) => {}
            }
        }
    }

    async fn commit(&self, paths: &[String]) -> Result<String> {
        let (head, tree) = (self.head().await?, self.tree_with(paths).await?);
        let diff = self
            .repository
            .git(&["diff-tree", "-p", "-U0", "--text", &head, &tree]);
        let diff = files::decode(&diff.bytes().await?);
        for file in diff.split("\ndiff --git ") {
            let added: Vec<_> = file
                .lines()
                .filter_map(|line| line.strip_prefix('+'))
                .collect();
            if secrets::contains(&added.join("\n")) {
                let name = added
                    .first()
                    .map_or("", |header| header.trim_start_matches("++ b/"));
                return Err(
                    Error::new(format!("{name} holds what looks like a secret")).hint(format!(
                        "take it out of that file in {}",
                        self.repository.top.display()
                    )),
                );
            }
        }
        let message = "Share the team's new memory";
        Ok(self
            .repository
            .commit(&tree, &[head], message, false)
            .await?
            .commit)
    }

    async fn changed(&self) -> Result<Vec<String>> {
        unshared(&self.repository.top, &self.repository.prefix).await
    }

    /// Fills the index with `HEAD` and the present state of `paths`, and returns its tree.
    async fn tree_with(&self, paths: &[String]) -> Result<String> {
        let git = |args: &[&str]| self.repository.git(args);
        git(&["reset", "--quiet"]).run().await?;
        let prefix = &self.repository.prefix;
        let list: String = paths
            .iter()
            .map(|path| format!("{prefix}{path}\0"))
            .collect();
        let adding = git(&["update-index", "--add", "--remove", "-z", "--stdin"]);
        adding.input(list).run().await?;
        git(&["write-tree"]).text().await
    }

    /// Moves the branch, and no file.
    async fn settle_on(&self, commit: &str) -> Result<()> {
        self.repository
            .git(&["reset", "--quiet", "--mixed", commit])
            .run()
            .await?;
        let tracking = format!("refs/remotes/origin/{}", self.branch);
        self.repository
            .git(&["update-ref", &tracking, commit])
            .run()
            .await
    }
}

/// The files below `prefix` in the clone `top` that differ from the remote's, relative to `prefix`.
/// Memory counts even where git ignores it, as the original Squad has it do with `log/`.
pub async fn unshared(top: &Path, prefix: &str) -> Result<Vec<String>> {
    let flags = ["-z", "--no-renames", "--untracked-files=all", "--ignored"];
    let status = crate::git::Git::new(top, &["status", "--porcelain"]).args(flags);
    let status = status
        .text()
        .await
        .context(|| "cannot read the linked team's clone")?;
    let paths = status.split('\0').filter_map(|line| {
        let path = line.get(3..)?.strip_prefix(prefix)?;
        let counts = !line.starts_with("!!") || Kind::of(path).is_some();
        (counts && !places::is_runtime(path)).then(|| path.to_owned())
    });
    Ok(paths.collect())
}
