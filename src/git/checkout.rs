//! The only code that changes the user's own files, index or branch. It runs when they merge.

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
        let in_the_way = new.split_terminator('\0').filter_map(|path| {
            let places = std::path::Path::new(path).ancestors();
            let is_file = |place: &&std::path::Path| {
                self.top
                    .join(place)
                    .symlink_metadata()
                    .is_ok_and(|it| !it.is_dir())
            };
            places
                .into_iter()
                .find(is_file)
                .map(|place| place.to_string_lossy().into_owned())
        });
        for path in in_the_way.collect::<Vec<_>>() {
            if self.resolve(&format!("{from}:{path}")).await?.is_none() {
                return Err(
                    Error::new(format!("it would overwrite {path}, which git ignores"))
                        .hint("move that file away first"),
                );
            }
        }
        Ok(())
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
