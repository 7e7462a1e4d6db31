//! Checking a tree that the user is about to get, beside the runner and in a checkout of its own.

use super::checks::Checker;
use super::confinement::Confinement;
use super::pool::Purpose;
use super::{Options, Workspace, services};
use crate::error::Result;
use crate::git::Revision;
use crate::sys::lock::Lock;
use crate::sys::mark::Leftovers;
use crate::task::{CheckResult, Task};

impl Workspace {
    /// Merges into the user's files take turns.
    pub async fn lock_landing(&self) -> Result<Lock> {
        loop {
            match Lock::try_acquire(&self.state_dir.join("landing.lock"))? {
                Some(lock) => return Ok(lock),
                None => tokio::time::sleep(std::time::Duration::from_millis(50)).await,
            }
        }
    }

    /// Runs the checks that cover the step from `base` to `head`.
    pub async fn check_landing(
        &self,
        _turn: &Lock,
        task: &Task,
        base: &Revision,
        head: &Revision,
        options: &Options,
    ) -> Result<Vec<CheckResult>> {
        let changed = self
            .repository
            .changed_paths(&base.commit, &head.commit)
            .await?;
        let commands = self.checks_for(task, &changed)?;
        if commands.is_empty() {
            return Ok(Vec::new());
        }
        let (checker, _services) = self.checker_aside(options).await?;
        checker.judge(task.id, base, &head.commit, &commands).await
    }

    /// The team's checks that fail on the user's files as they are.
    pub async fn check_own_files(&self) -> Result<Vec<CheckResult>> {
        let _turn = self.lock_landing().await?;
        let base = self.repository.snapshot().await?;
        let (checker, _services) = self.checker_aside(&Options::default()).await?;
        checker.require_tools(&base).await?;
        Ok(checker.known_failures(&base))
    }

    async fn checker_aside(&self, options: &Options) -> Result<(Checker<'_>, Option<Leftovers>)> {
        self.confinement
            .get_or_try_init(|| Confinement::establish(self, options))
            .await?;
        // A runner has started the services already.
        let services = match self.elect()? {
            Some(_runner) => services::start(self).await?,
            None => None,
        };
        Ok((Checker::new(self, Purpose::Landing, 1)?, services))
    }
}
