//! Fetching from `origin` and pushing to it.

use super::{Git, Repository, Revision};
use crate::error::{Context, Result};
use crate::sys::ids;

impl Repository {
    pub async fn origin_url(&self) -> Result<Option<String>> {
        self.git(&["config", "--get", "remote.origin.url"])
            .answer()
            .await
    }

    pub async fn has_any_remote(&self) -> Result<bool> {
        Ok(!self.git(&["remote"]).text().await?.is_empty())
    }

    /// The tip of origin's `branch`. The user's own remote-tracking refs stay as they are.
    pub async fn fetch(&self, branch: &str) -> Result<Revision> {
        let private = self.download(&format!("refs/heads/{branch}")).await;
        self.revision(&private.context(|| format!("cannot fetch `{branch}` from origin"))?)
            .await
    }

    /// The commit that origin's ref `name` points at, fetched, or `None` if it has no such ref.
    pub async fn fetch_ref(&self, name: &str) -> Result<Option<String>> {
        match self.download(name).await {
            Ok(private) => self.resolve(&private).await,
            Err(error) if self.origin_has(name).await? => Err(error),
            Err(_) => Ok(None),
        }
    }

    async fn origin_has(&self, name: &str) -> Result<bool> {
        Ok(!self.remote_refs(name).await?.is_empty())
    }

    /// The names of origin's refs that match `pattern`.
    pub async fn remote_refs(&self, pattern: &str) -> Result<Vec<String>> {
        let listed = self.git(&["ls-remote", "origin", pattern]).text().await?;
        let names = listed.lines().filter_map(|line| line.split_once('\t'));
        Ok(names.map(|(_, name)| name.into()).collect())
    }

    /// Where origin's ref `name` is kept once it is fetched.
    pub fn fetched_as(name: &str) -> String {
        format!("refs/squad-oc/fetched/{}", ids::digest(name, 16))
    }

    /// Fetches `name` into a ref of our own, and gives that ref's name.
    async fn download(&self, name: &str) -> Result<String> {
        let private = Self::fetched_as(name);
        let refspec = format!("+{name}:{private}");
        let _fetching = self.fetching.lock().await;
        loop {
            // A worktree that is added meanwhile can make the fetch fail. It is then repeated,
            // since holding the lock throughout would make every task wait for the network.
            let added = *self.worktrees_added.lock().await;
            let fetch = self.git(&["fetch", "--quiet", "--no-tags", "--no-write-fetch-head"]);
            let fetch = fetch.args(["--no-auto-gc", "--no-recurse-submodules", "--refmap="]);
            let fetched = fetch.args(["origin", &refspec]).run().await;
            if fetched.is_ok() || added == *self.worktrees_added.lock().await {
                return fetched.map(|()| private);
            }
        }
    }

    /// Moves origin's ref `name` to `commit` only if it is at `expected`, or absent for `None`.
    /// The refspec `also` is pushed with it, or neither is.
    pub async fn swap_remote(
        &self,
        name: &str,
        expected: Option<&str>,
        commit: &str,
        also: Option<&str>,
    ) -> Result<()> {
        let lease = format!("--force-with-lease={name}:{}", expected.unwrap_or_default());
        let push = self
            .pushing()
            .args(["--atomic", &lease, "origin", &format!("{commit}:{name}")]);
        push.args(also).run().await
    }

    /// Deletes origin's ref `name` if it is still at `commit`. That it is gone already is no error.
    pub async fn delete_remote(&self, name: &str, commit: &str) -> Result<()> {
        match self.swap_remote(name, Some(commit), "", None).await {
            Err(error) if self.origin_has(name).await? => Err(error),
            _ => Ok(()),
        }
    }

    fn pushing(&self) -> Git {
        self.git(&["push"])
            .flags("--quiet --no-follow-tags --recurse-submodules=no")
    }

    /// Moves origin's `branch` forward to `commit`. It never drops a commit that is there.
    pub async fn push(&self, commit: &str, branch: &str) -> Result<()> {
        let failed = || format!("cannot push `{branch}` to origin");
        self.upload_large_files(commit).await.context(failed)?;
        let refspec = format!("{commit}:refs/heads/{branch}");
        let push = self.pushing().args(["origin", &refspec]);
        push.run().await.context(failed)
    }

    /// What Git LFS does in its pre-push hook, since no hook runs here.
    pub async fn upload_large_files(&self, commit: &str) -> Result<()> {
        if self.common_dir.join("lfs/objects").is_dir() {
            // An object that this clone lacks came from origin, which would refuse a push without it.
            let push = self.git(&["-c", "lfs.allowIncompletePush=true", "lfs", "push"]);
            push.args(["origin", commit]).run().await?;
        }
        Ok(())
    }
}
