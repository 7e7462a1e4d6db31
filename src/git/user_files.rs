//! The only code that changes the user's own files, index or branch. It runs when they merge.

use std::path::Path;

use super::snapshot::OwnIndex;
use super::{Repository, Revision};
use crate::error::{Error, Result};

impl Repository {
    /// Changes the files from the snapshot `from` to `tree`, or none of them. The index stays as it is.
    pub async fn update_files(&self, from: &Revision, tree: &str) -> Result<()> {
        let index = OwnIndex::copy(self)?;
        if index.add_everything().await? != from.tree {
            return Err(Error::new("your files changed meanwhile").hint("run it again"));
        }
        self.refuse_overwriting_ignored(&from.tree, tree).await?;
        let update = index.git(&["read-tree", "-m", "-u", &from.tree, tree]);
        update.run().await
    }

    /// Git takes an ignored file to be worthless, and no snapshot holds it.
    async fn refuse_overwriting_ignored(&self, from: &str, to: &str) -> Result<()> {
        let added = self.git(&["diff-tree", "-r", "--name-only", "-z", "--diff-filter=A"]);
        for path in &added.args([from, to]).paths().await? {
            if let Some(ignored) = self.ignored_in_the_way(from, path).await? {
                let message = format!("it would overwrite {ignored}, which git ignores");
                return Err(Error::new(message).hint("move that away first"));
            }
        }
        Ok(())
    }

    /// A file at or above `path` that the snapshot lacks, or an ignored one in a folder at `path`.
    async fn ignored_in_the_way(&self, snapshot: &str, path: &str) -> Result<Option<String>> {
        let is_folder = |place: &Path| Some(self.top.join(place).symlink_metadata().ok()?.is_dir());
        if is_folder(Path::new(path)) == Some(true) {
            let ignored = self
                .git(&["ls-files"])
                .flags("-z --others --ignored --exclude-standard --")
                .args([format!(":(literal){path}")]);
            return Ok(ignored.paths().await?.into_iter().next());
        }
        let mut places = Path::new(path).ancestors();
        let Some(file) = places.find(|place| is_folder(place) == Some(false)) else {
            return Ok(None);
        };
        let file = file.to_string_lossy().into_owned();
        let in_snapshot = self.resolve(&format!("{snapshot}:{file}")).await?;
        Ok(in_snapshot.is_none().then_some(file))
    }

    /// What is staged, as a tree.
    pub async fn staged_tree(&self) -> Result<String> {
        let tree = OwnIndex::copy(self)?.git(&["write-tree"]).text().await;
        tree.map_err(|error| error.hint("finish the merge or rebase that is under way"))
    }

    /// Moves the current branch to `commit`, and the index from `staged` to `restaged`.
    pub async fn advance_head(
        &self,
        from: Option<&str>,
        commit: &str,
        staged: &str,
        restaged: &str,
    ) -> Result<()> {
        let restage = self.git(&["read-tree", "-m", "-i", staged, restaged]);
        restage.run().await?;
        let update = self.git(&["update-ref", "-m", "squad-oc task merge", "HEAD", commit]);
        update.args([from.unwrap_or_default()]).run().await?;
        // Exit code 1 only says that the user has edits that are not staged.
        let refresh = self.git(&["update-index", "-q", "--refresh"]);
        refresh.answer().await.map(drop)
    }
}
