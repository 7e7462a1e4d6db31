//! Questions about a repository that only `git-health` asks.

use super::Repository;
use crate::error::Result;

impl Repository {
    /// Such as `refs/heads/main`. `None` if HEAD is detached.
    pub async fn checked_out_ref(&self) -> Result<Option<String>> {
        self.git(&["symbolic-ref", "--quiet", "HEAD"])
            .answer()
            .await
    }

    pub async fn has_any_remote(&self) -> Result<bool> {
        Ok(!self.git(&["remote"]).text().await?.is_empty())
    }
}
