//! A linked worktree with a detached HEAD, whose files are not trusted.
//!
//! Git is always told where the git folder is and never enters a repository nested in the
//! worktree, so nothing written there can choose the configuration that git runs with.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::snapshot::copy_index;
use super::{Git, Repository};
use crate::error::{Error, Result};
use crate::sys::files;

const STAGE_FLAGS: &str = "--add --remove --replace -z --stdin";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Worktree {
    pub path: PathBuf,
    /// Its index and HEAD, inside the repository's git folder.
    pub git_dir: PathBuf,
}

impl Repository {
    /// Makes an empty worktree at `path`, in place of whatever is there.
    pub async fn add_worktree(&self, path: &Path, commit: &str) -> Result<Worktree> {
        let mut added = self.worktrees_added.lock().await;
        *added += 1;
        remove(path).await?;
        // With `-f` twice, git reuses the entry that an interrupted `worktree add` left locked.
        let add = self
            .git(&["worktree", "add"])
            .flags("--quiet --detach --no-checkout -f -f");
        add.args([path]).args([commit]).run().await?;
        let git_dir = Git::new(path, &["rev-parse", "--absolute-git-dir"]);
        let worktree = Worktree {
            path: path.into(),
            git_dir: git_dir.text().await?.into(),
        };
        // The user's sparse patterns are copied here, and would hide files from the checks.
        files::remove(&worktree.git_dir.join("info/sparse-checkout"))?;
        Ok(worktree)
    }
}

impl Worktree {
    fn git(&self, args: &[&str]) -> Git {
        Git::new(&self.path, args)
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", &self.path)
    }

    /// False once the user has deleted it, or pruned or moved the repository.
    pub fn is_intact(&self, repository: &Repository) -> bool {
        self.path.is_dir()
            && self.git_dir.join("HEAD").is_file()
            && self.git_dir.starts_with(&repository.common_dir)
    }

    /// Removes the locks that a killed git left. Only for the worktree's sole user.
    pub fn unlock(&self) -> Result<()> {
        files::remove(&self.git_dir.join("index.lock"))?;
        files::remove(&self.git_dir.join("HEAD.lock"))
    }

    /// Makes the files those of `commit`, keeping only ignored files and what `keep` matches.
    pub async fn restore(&self, commit: &str, keep: &[String]) -> Result<()> {
        self.check_out(commit).await?;
        self.clean(&["-ffdq"], keep).run().await
    }

    /// Like [`Self::restore`], but files that git ignores now, and would track or not ignore at
    /// `commit`, are moved to `aside`. True if there were any.
    pub async fn switch(&self, commit: &str, keep: &[String], aside: &Path) -> Result<bool> {
        self.clean(&["-ffdq"], keep).run().await?;
        let new = self
            .git(&["diff-index"])
            .flags("--cached --name-only --diff-filter=D -z");
        let in_the_way = self.move_aside(&new.args([commit]).bytes().await?, aside)?;
        self.check_out(commit).await?;
        let exposed = self.move_aside(&self.untracked(keep).await?, aside)?;
        self.clean(&["-ffdq"], keep).run().await?;
        Ok(in_the_way || exposed)
    }

    /// Moves those of the NUL-separated `names` that exist. True if there were any.
    fn move_aside(&self, names: &[u8], aside: &Path) -> Result<bool> {
        let mut moved = false;
        for name in String::from_utf8_lossy(names).split_terminator('\0') {
            let name = name.trim_end_matches('/');
            let (source, target) = (self.path.join(name), aside.join(name));
            // A symbolic link among its folders could lead out of the checkout.
            let mut folders = source
                .ancestors()
                .skip(1)
                .take_while(|folder| *folder != self.path);
            if source.symlink_metadata().is_ok() && !folders.any(Path::is_symlink) {
                files::create_private_dir(target.parent().unwrap_or(aside))?;
                fs_err::rename(source, &target)?;
                moved = true;
            }
        }
        Ok(moved)
    }

    /// Like [`Self::restore`], but ignored files go too.
    pub async fn reset(&self, commit: &str, keep: &[String]) -> Result<()> {
        self.write_link()?;
        self.check_out(commit).await?;
        self.clean(&["-ffdxq"], keep).run().await?;
        self.reset_submodules().await
    }

    /// Puts back the `.git` file, by which anyone else's git finds the repository.
    pub fn write_link(&self) -> Result<()> {
        let link = files::make_way(&self.path, Path::new(".git"))?;
        let text = format!("gitdir: {}\n", self.git_dir.display());
        Ok(fs_err::write(link, text)?)
    }

    async fn check_out(&self, commit: &str) -> Result<()> {
        self.git(&["checkout", "--quiet", "--force", "--detach", commit])
            .run()
            .await
    }

    fn clean(&self, flags: &[&str], keep: &[String]) -> Git {
        self.git(&["clean"]).args(flags).args(excluding(keep))
    }

    /// Checks out afresh the submodules that the user has initialised, from the user's own URLs.
    async fn reset_submodules(&self) -> Result<()> {
        if !self.path.join(".gitmodules").exists() {
            return Ok(());
        }
        let index = self.git(&["ls-files", "--stage", "-z"]).paths().await?;
        for entry in index.iter().filter(|entry| entry.starts_with("160000 ")) {
            let folder = self.path.join(entry.split_once('\t').unwrap_or_default().1);
            remove(&folder).await?;
            fs_err::create_dir_all(folder)?;
        }
        let update = self
            .git(&["submodule"])
            .flags("--quiet update --checkout --force --recursive");
        update.run().await.map_err(|error| {
            error
                .context("cannot get a submodule's commit from its remote")
                .hint("if you have committed in that submodule, push it first")
        })
    }

    /// Whether [`Self::reset`] would delete anything.
    pub async fn has_strays(&self, keep: &[String]) -> Result<bool> {
        Ok(!self.clean(&["-ffdxn"], keep).bytes().await?.is_empty())
    }

    /// Whether any file that [`Self::tree`] would take differs from `commit`. Changes nothing.
    pub async fn differs_from(&self, commit: &str, omit: &[String]) -> Result<bool> {
        let same = self
            .git(&["diff"])
            .flags("--quiet --no-ext-diff --ignore-submodules=all")
            .args([commit, "--"]);
        Ok(same.answer().await?.is_none() || !self.untracked(omit).await?.is_empty())
    }

    async fn untracked(&self, omit: &[String]) -> Result<Vec<u8>> {
        let listing = self.git(&["ls-files", "--others", "--exclude-standard", "-z"]);
        listing.args(excluding(omit)).bytes().await
    }

    /// Tracked files whose content is no longer that of `commit`.
    pub async fn altered(&self, commit: &str) -> Result<Vec<String>> {
        self.stage(self.touched().await?).await?;
        let altered = self.git(&["diff-index", "--cached", "--name-only", "-z", commit]);
        altered.paths().await
    }

    /// The files as they are now, without ignored files and new files that `omit` matches.
    pub async fn tree(&self, omit: &[String]) -> Result<String> {
        let (touched, new) = tokio::try_join!(self.touched(), self.new_files(omit))?;
        self.stage([touched, new].concat()).await?;
        self.git(&["write-tree"]).text().await
    }

    /// Like [`Self::tree`], for a worktree in which someone is at work: nothing in it is changed.
    pub async fn peek(&self, omit: &[String]) -> Result<String> {
        let folder = tempfile::tempdir()?;
        let index = folder.path().join("index");
        copy_index(&self.git_dir.join("index"), &index)?;
        let git = |args: &[&str]| self.git(args).env("GIT_INDEX_FILE", &index);
        let new = self.untracked(omit).await?;
        let names = String::from_utf8_lossy(&new);
        if let Some(nested) = names.split('\0').find(|name| name.ends_with('/')) {
            let nested = self.path.join(nested);
            return Err(
                Error::new(format!("{} is a repository of its own", nested.display()))
                    .hint("delete its .git, or have git ignore it"),
            );
        }
        git(&["add", "--update"]).run().await?;
        let stage = git(&["update-index"]).flags(STAGE_FLAGS);
        stage.input(new).run().await?;
        git(&["write-tree"]).text().await
    }

    /// Whether it has ignored files that `but` does not match.
    pub async fn has_ignored(&self, but: &[String]) -> Result<bool> {
        let all = self
            .git(&["ls-files", "--others", "-z"])
            .args(excluding(but));
        Ok(all.bytes().await? != self.untracked(but).await?)
    }

    /// The last [`Self::tree`], plus one file that is not on disk.
    pub async fn tree_with(&self, path: &str, content: &str) -> Result<String> {
        let hashing = self.git(&["hash-object", "-w", "--stdin"]);
        let blob = hashing.input(content).text().await?;
        let add = self.git(&["update-index", "--add", "--replace", "--cacheinfo"]);
        add.args(["100644", &blob, path]).run().await?;
        self.git(&["write-tree"]).text().await
    }

    /// Changes when any tracked file that matches one of `patterns` does.
    pub async fn fingerprint(&self, patterns: &[&str]) -> Result<Vec<u8>> {
        let listing = self.git(&["ls-files", "--stage", "--"]);
        listing.args(patterns).bytes().await
    }

    async fn touched(&self) -> Result<Vec<u8>> {
        self.git(&["diff-files", "--name-only", "-z", "--ignore-submodules=all"])
            .bytes()
            .await
    }

    /// A repository made inside the worktree loses its `.git`, so that its files count as files.
    async fn new_files(&self, omit: &[String]) -> Result<Vec<u8>> {
        loop {
            let listed = self.untracked(omit).await?;
            let names = String::from_utf8_lossy(&listed);
            let nested: Vec<_> = names.split('\0').filter(|it| it.ends_with('/')).collect();
            if nested.is_empty() {
                return Ok(listed);
            }
            for folder in nested {
                let git_dir = self.path.join(folder).join(".git");
                fs_err::symlink_metadata(&git_dir)?;
                files::remove(&git_dir)?;
            }
        }
    }

    async fn stage(&self, paths: Vec<u8>) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let stage = self.git(&["update-index"]).flags(STAGE_FLAGS);
        stage.input(paths).run().await
    }
}

/// A large folder takes seconds to delete, which must not block the runtime.
async fn remove(folder: &Path) -> Result<()> {
    let folder = folder.to_owned();
    tokio::task::spawn_blocking(move || files::remove(&folder)).await?
}

fn excluding(patterns: &[String]) -> impl Iterator<Item = String> {
    patterns.iter().map(|glob| format!("--exclude={glob}"))
}
