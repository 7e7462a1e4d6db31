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
        index
            .git(&["read-tree", "-m", "-u", &from.tree, tree])
            .run()
            .await
    }

    /// Git takes an ignored file to be worthless, and no snapshot holds it.
    async fn refuse_overwriting_ignored(&self, from: &str, to: &str) -> Result<()> {
        let new = self
            .git(&[
                "diff-tree",
                "-r",
                "--name-only",
                "-z",
                "--diff-filter=A",
                from,
                to,
            ])
            .text()
            .await?;
        for path in new.split_terminator('\0') {
            if let Some(ignored) = self.ignored_in_the_way(from, path).await? {
                return Err(
                    Error::new(format!("it would overwrite {ignored}, which git ignores"))
                        .hint("move that away first"),
                );
            }
        }
        Ok(())
    }

    /// A file at or above `path` that the snapshot lacks, or an ignored one in a folder at `path`.
    async fn ignored_in_the_way(&self, snapshot: &str, path: &str) -> Result<Option<String>> {
        let is_folder = |place: &Path| {
            self.top
                .join(place)
                .symlink_metadata()
                .ok()
                .map(|it| it.is_dir())
        };
        if is_folder(Path::new(path)) == Some(true) {
            let ignored = self.git(&[
                "ls-files",
                "-z",
                "--others",
                "--ignored",
                "--exclude-standard",
                "--",
            ]);
            let ignored = ignored.args([format!(":(literal){path}")]).text().await?;
            return Ok(ignored.split_terminator('\0').next().map(String::from));
        }
        let Some(file) = Path::new(path)
            .ancestors()
            .find(|place| is_folder(place) == Some(false))
        else {
            return Ok(None);
        };
        let file = file.to_string_lossy().into_owned();
        Ok(self
            .resolve(&format!("{snapshot}:{file}"))
            .await?
            .is_none()
            .then_some(file))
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
        self.git(&["read-tree", "-m", "-i", staged, restaged])
            .run()
            .await?;
        let update = self.git(&[
            "update-ref",
            "-m",
            "squad-oc task merge",
            "HEAD",
            commit,
            from.unwrap_or_default(),
        ]);
        update.run().await?;
        // Exit code 1 only says that the user has edits that are not staged.
        self.git(&["update-index", "-q", "--refresh"])
            .answer()
            .await
            .map(drop)
    }
}
