//! The user's working tree as a commit, made through an index of our own.

use std::io::ErrorKind;
use std::path::Path;

use super::{Git, Repository, Revision};
use crate::error::{Context, Result};

impl Repository {
    /// Everything that is not ignored, uncommitted and new files included, as a child of HEAD.
    pub async fn snapshot(&self) -> Result<Revision> {
        let tree = OwnIndex::copy(self)?
            .add_everything()
            .await
            .context(|| "cannot take a snapshot of your files")?;
        if self.resolve("HEAD").await?.is_none() {
            return self.private_commit(&tree, &[]).await;
        }
        let head = self.revision("HEAD").await?;
        if head.tree == tree {
            return Ok(head);
        }
        self.private_commit(&tree, &[&head.commit]).await
    }
}

/// A throwaway copy of the user's index.
pub(super) struct OwnIndex<'r> {
    repository: &'r Repository,
    folder: tempfile::TempDir,
}

impl<'r> OwnIndex<'r> {
    pub fn copy(repository: &'r Repository) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let users = repository.git_dir.join("index");
        copy_index(&users, &folder.path().join("index"))?;
        Ok(Self { repository, folder })
    }

    pub fn git(&self, args: &[&str]) -> Git {
        self.repository
            .git(args)
            .env("GIT_INDEX_FILE", self.folder.path().join("index"))
    }

    /// The tree of the user's files.
    pub async fn add_everything(&self) -> Result<String> {
        let added = self.git(&["add", "--all"]).run().await;
        added.map_err(|error| error.hint("have git ignore what it names, or correct that"))?;
        self.git(&["write-tree"]).text().await
    }
}

/// The copy spares git reading every file again. Its time tells git which entries to distrust.
pub(super) fn copy_index(from: &Path, to: &Path) -> std::io::Result<()> {
    let modified = match fs_err::metadata(from) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        found => found?.modified()?,
    };
    fs_err::copy(from, to)?;
    let copy = std::fs::File::options().write(true).open(to)?;
    copy.set_modified(modified)
}
