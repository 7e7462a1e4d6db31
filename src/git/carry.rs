//! Carrying a change from one tree over to another.

use super::snapshot::OwnIndex;
use super::{Merge, Repository};
use crate::error::Result;

impl Repository {
    /// The tree `onto` with the change `from..to`. A file in which it does not fit is named, and
    /// stays as `onto` has it: markers would bring along the lines of `from`.
    pub async fn carry(&self, (from, to): (&str, &str), onto: &str) -> Result<Merge> {
        let base = self.private_commit(from, &[]).await?;
        let ours = self.private_commit(onto, &[&base.commit]).await?;
        let theirs = self.private_commit(to, &[&base.commit]).await?;
        let mut merge = self.merge(&ours.commit, &theirs.commit).await?;
        if !merge.conflicts.is_empty() {
            let index = OwnIndex::copy(self)?;
            index.git(&["read-tree", &merge.tree]).run().await?;
            let paths = ["--pathspec-from-file=-", "--pathspec-file-nul"];
            let reset = index.git(&["reset", "--quiet", onto]).args(paths);
            let reset = reset.env("GIT_LITERAL_PATHSPECS", "1");
            reset.input(merge.conflicts.join("\0")).run().await?;
            merge.tree = index.git(&["write-tree"]).text().await?;
        }
        Ok(merge)
    }

    /// The current commit, if there is one, and its tree.
    pub async fn head_and_tree(&self) -> Result<(Option<String>, String)> {
        match self.resolve("HEAD").await? {
            Some(commit) => Ok((Some(commit.clone()), self.revision(&commit).await?.tree)),
            None => Ok((None, self.git(&["mktree"]).text().await?)),
        }
    }
}
