//! What `task merge --commit` builds its commit on.

use super::{Repository, Revision};
use crate::error::Result;

impl Repository {
    /// `HEAD`, or a private commit with no files if the branch has no commit yet.
    pub async fn head_or_empty(&self) -> Result<Revision> {
        if let Some(commit) = self.resolve("HEAD").await? {
            return self.revision(&commit).await;
        }
        let empty_tree = self.git(&["mktree"]).text().await?;
        self.private_commit(&empty_tree, &[]).await
    }
}
