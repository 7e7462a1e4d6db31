//! Fetching from `origin` and pushing to it.

use super::{Repository, Revision};
use crate::error::{Context, Result};
use crate::sys::ids;

impl Repository {
    pub async fn origin_url(&self) -> Result<Option<String>> {
        self.git(&["config", "--get", "remote.origin.url"])
            .answer()
            .await
    }

    /// The tip of origin's `branch`. The user's own remote-tracking refs stay as they are.
    pub async fn fetch(&self, branch: &str) -> Result<Revision> {
        let private = format!("refs/squad-oc/fetched/{}", ids::digest(branch, 16));
        let quietly = [
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-auto-gc",
        ];
        let fetch = self
            .git(&["fetch", "--no-recurse-submodules", "--refmap="])
            .args(quietly);
        let fetch = fetch.args(["origin", &format!("+refs/heads/{branch}:{private}")]);
        let _listing = self.worktree_list.lock().await;
        fetch
            .run()
            .await
            .context(|| format!("cannot fetch `{branch}` from origin"))?;
        self.revision(&private).await
    }

    /// Moves origin's `branch` forward to `commit`. It never drops a commit that is there.
    pub async fn push(&self, commit: &str, branch: &str) -> Result<()> {
        let attempt = async {
            self.upload_large_files(commit).await?;
            let push = self.git(&[
                "push",
                "--quiet",
                "--no-follow-tags",
                "--recurse-submodules=no",
            ]);
            push.args(["origin", &format!("{commit}:refs/heads/{branch}")])
                .run()
                .await
        };
        attempt
            .await
            .context(|| format!("cannot push `{branch}` to origin"))
    }

    /// What Git LFS does in its pre-push hook, since no hook runs here.
    pub async fn upload_large_files(&self, commit: &str) -> Result<()> {
        if self.common_dir.join("lfs/objects").is_dir() {
            self.git(&["lfs", "push", "origin", commit]).run().await?;
        }
        Ok(())
    }
}
