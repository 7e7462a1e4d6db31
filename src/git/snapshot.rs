//! The user's working tree as a commit, made through an index of our own.

use std::io::ErrorKind;
use std::path::Path;

use super::{Repository, Revision};
use crate::error::{Context, Result};

impl Repository {
    /// Everything that is not ignored, uncommitted and new files included, as a child of HEAD.
    pub async fn snapshot(&self) -> Result<Revision> {
        let tree = self
            .working_tree()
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

    async fn working_tree(&self) -> Result<String> {
        let folder = tempfile::tempdir()?;
        let index = folder.path().join("index");
        copy_index(&self.git_dir.join("index"), &index)?;
        let git = |args| self.git(args).env("GIT_INDEX_FILE", &index);
        git(&["add", "--all"]).run().await?;
        git(&["write-tree"]).text().await
    }
}

/// The copy spares git reading every file again. Its time tells git which entries to distrust.
fn copy_index(from: &Path, to: &Path) -> std::io::Result<()> {
    let modified = match fs_err::metadata(from) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        found => found?.modified()?,
    };
    fs_err::copy(from, to)?;
    std::fs::File::options()
        .write(true)
        .open(to)?
        .set_modified(modified)
}
