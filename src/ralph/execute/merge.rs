//! Merging a pull request, while holding the claim that keeps other machines from merging.

use super::Executor;
use crate::error::{Error, Result};
use crate::github::Pull;
use crate::github::text::defuse;
use crate::ralph::lease::Claim;
use crate::task::Task;

impl Executor<'_> {
    /// Does nothing if it is another machine's turn, or if the base or the head has just moved.
    pub(super) async fn merge(&self, task: &Task, pull: &Pull) -> Result<()> {
        if !self.leases.claim(Claim::Merge).await? {
            return Ok(());
        }
        let merged = self.merge_while_claimed(task, pull).await;
        merged.and(self.leases.release(Claim::Merge).await)
    }

    async fn merge_while_claimed(&self, task: &Task, pull: &Pull) -> Result<()> {
        let (git, repo) = (&self.workspace.repository, self.context.repo);
        let method = self.github.merge_method(repo).await?;
        let method = method.ok_or_else(|| {
            Error::new("the repository's rules allow no way to merge").hint("merge it yourself")
        })?;
        let sign_off = git.sign_offs(&pull.head).await?;
        if self.fetch_base().await? != task.base {
            return Ok(());
        }
        if pull.is_merge_queue_enabled {
            self.github.enqueue(pull).await?;
            return self.note(|notes| notes.enqueued = true);
        }
        let title = format!("{} (#{})", pull.title, pull.number);
        let message = format!("{}\n\n{sign_off}", defuse(&task.summary));
        self.github
            .merge(pull, method, &title, message.trim())
            .await
    }
}
