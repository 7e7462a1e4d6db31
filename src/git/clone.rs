//! Clones that the program owns, of teams and packs. Their index and branch are ours to change.

use std::path::Path;

use super::{Git, Repository};
use crate::error::{Context, Result};
use crate::sys::files;

/// A file that differs from `HEAD`.
pub struct Uncommitted {
    /// From the top of the repository.
    pub path: String,
    pub is_ignored: bool,
}

/// Clones only the newest commit. A `url` that is a path is relative to `base`.
pub async fn clone(url: &str, branch: Option<&str>, base: &Path, into: &Path) -> Result<()> {
    let git = Git::new(base, &["clone", "--quiet", "--depth=1", "--no-tags"]);
    let git = git.args(["--origin=origin", "--no-recurse-submodules"]);
    let git = git.args(["--config=core.autocrlf=false"]);
    let git = git.args(branch.map(|branch| format!("--branch={branch}")));
    let cloned = git.args(["--", url]).args([into]).run().await;
    cloned.context(|| format!("cannot clone {url}"))
}

/// The current commit of the repository at `top`, if it has one.
pub async fn commit_in(top: &Path) -> Result<Option<String>> {
    let head = Git::new(top, &["rev-parse", "--verify", "--quiet", "HEAD"]);
    head.answer().await
}

pub async fn uncommitted(top: &Path) -> Result<Vec<Uncommitted>> {
    let flags = ["-z", "--no-renames", "--untracked-files=all", "--ignored"];
    let status = Git::new(top, &["status", "--porcelain"]).args(flags);
    let status = status.text().await?;
    let files = status.split('\0').filter_map(|line| {
        Some(Uncommitted {
            path: line.get(3..)?.into(),
            is_ignored: line.starts_with("!!"),
        })
    });
    Ok(files.collect())
}

impl Repository {
    /// `None` if `HEAD` is detached.
    pub async fn branch_of_clone(&self) -> Result<Option<String>> {
        let branch = self.git(&["symbolic-ref", "--quiet", "--short", "HEAD"]);
        branch.answer().await
    }

    /// The newest commit that `HEAD` shares with origin's `branch`, as that was last seen.
    pub async fn last_shared(&self, branch: &str) -> Result<String> {
        self.git(&["merge-base", "HEAD", &tracking(branch)])
            .text()
            .await
    }

    /// Makes merges keep both sides' lines in the files that `patterns` match.
    pub async fn merge_by_union(&self, patterns: &[&str]) -> Result<()> {
        let lines = patterns.iter().map(|it| format!("{it} merge=union\n"));
        let attributes = self.common_dir.join("info/attributes");
        files::write(&attributes, lines.collect::<String>())?;
        // In the default style git merges the lines that two new entries share, and garbles both.
        self.git(&["config", "merge.conflictStyle", "diff3"])
            .run()
            .await
    }

    /// Fills the index with `HEAD` and the project's `paths` as they are on disk. Returns its tree.
    pub async fn stage_only(&self, paths: &[String]) -> Result<String> {
        self.unstage_all().await?;
        let list = paths.iter().map(|path| format!("{}{path}\0", self.prefix));
        let adding = self.git(&["update-index", "--add", "--remove", "-z", "--stdin"]);
        adding.input(list.collect::<String>()).run().await?;
        self.git(&["write-tree"]).text().await
    }

    pub async fn unstage_all(&self) -> Result<()> {
        self.git(&["reset", "--quiet"]).run().await
    }

    /// Changes the index and the files from the tree `staged` to the tree `to`.
    pub async fn switch_files(&self, staged: &str, to: &str) -> Result<()> {
        self.git(&["read-tree", "-m", "-u", staged, to]).run().await
    }

    /// Moves `HEAD` to `commit` and notes that origin's `branch` is there. No file changes.
    pub async fn mark_shared(&self, branch: &str, commit: &str) -> Result<()> {
        self.git(&["reset", "--quiet", "--mixed", commit])
            .run()
            .await?;
        self.set_refs(&[tracking(branch)], commit).await
    }
}

fn tracking(branch: &str) -> String {
    format!("refs/remotes/origin/{branch}")
}
