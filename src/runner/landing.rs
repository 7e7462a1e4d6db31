//! Checking a tree that the user is about to get, beside the runner and in a checkout of its own.

use super::checks::Checker;
use super::confinement::Confinement;
use super::pool::Purpose;
use super::{Options, Workspace, services};
use crate::error::Result;
use crate::git::Revision;
use crate::sys::lock::Lock;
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
        self.confinement
            .get_or_try_init(|| Confinement::establish(self, options))
            .await?;
        // A runner has started the services already.
        let runner = self.elect()?;
        let _services = if runner.is_some() {
            services::start(self).await?
        } else {
            None
        };
        drop(runner);
        let checker = Checker::new(self, Purpose::Landing, 1)?;
        checker.judge(task.id, base, &head.commit, &commands).await
    }
}
