//! Reading the history that is shared with `origin`: branches, claims and Ralph's heartbeat.

use super::Repository;
use crate::error::Result;

impl Repository {
    /// The newest commit that both have, if there is one.
    pub async fn common_ancestor(&self, one: &str, other: &str) -> Result<Option<String>> {
        self.git(&["merge-base", one, other]).answer().await
    }

    pub async fn commit_message(&self, commit: &str) -> Result<String> {
        self.formatted_log(commit, &["-1", "--format=%B"]).await
    }

    /// The `Signed-off-by` lines of `commit`.
    pub async fn sign_offs(&self, commit: &str) -> Result<String> {
        let format = "--format=%(trailers:key=Signed-off-by)";
        self.formatted_log(commit, &["-1", format]).await
    }

    /// The subjects of the `count` commits up to `tip` that are not merges.
    pub async fn recent_subjects(&self, tip: &str, count: usize) -> Result<Vec<String>> {
        let flags = [&format!("-{count}"), "--no-merges", "--format=%s"];
        let subjects = self.formatted_log(tip, &flags).await?;
        Ok(subjects.lines().map(String::from).collect())
    }

    /// The content of every file in `commit`.
    pub async fn all_files(&self, commit: &str) -> Result<Vec<Vec<u8>>> {
        let list = self.git(&["ls-tree", "-r", "--object-only", commit]);
        let blobs = list.text().await?;
        self.read_blobs(&Vec::from_iter(blobs.lines())).await
    }

    async fn formatted_log(&self, tip: &str, flags: &[&str]) -> Result<String> {
        let log = self.git(&["log", "--no-show-signature"]).args(flags);
        log.args([tip, "--"]).text().await
    }
}
