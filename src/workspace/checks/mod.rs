//! Checking a tree that the user is about to get, beside the runner and in a checkout of its own.

pub mod checker;

use std::path::PathBuf;

use super::checkouts::pool::Purpose;
use super::confinement::Confinement;
use super::{RunOptions, Workspace, services};
use crate::error::Result;
use crate::git::Revision;
use crate::sys::lock::Lock;
use crate::sys::mark::Leftovers;
use crate::task::{CheckResult, Task, TaskId};
use checker::Checker;

/// Which checks cover a change, and running them before a merge.
#[derive(Clone, Copy)]
pub struct Checks<'w> {
    pub(super) workspace: &'w Workspace,
}

impl<'w> Checks<'w> {
    /// Merges into the user's files take turns.
    pub async fn lock_user_files(&self) -> Result<Lock> {
        loop {
            match Lock::try_acquire(&self.workspace.state_dir.join("landing.lock"))? {
                Some(lock) => return Ok(lock),
                None => tokio::time::sleep(std::time::Duration::from_millis(50)).await,
            }
        }
    }

    /// Runs the checks that cover the step from `base` to `head`.
    pub async fn check_before_merge(
        &self,
        _turn: &Lock,
        task: &Task,
        base: &Revision,
        head: &Revision,
        options: &RunOptions,
    ) -> Result<Vec<CheckResult>> {
        let changed = self
            .workspace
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
        let _turn = self.lock_user_files().await?;
        let base = self.workspace.repository.snapshot().await?;
        let (checker, _services) = self.checker_aside(&RunOptions::default()).await?;
        checker.require_tools(&base).await?;
        Ok(checker.known_failures(&base))
    }

    async fn checker_aside(
        &self,
        options: &RunOptions,
    ) -> Result<(Checker<'w>, Option<Leftovers>)> {
        self.workspace
            .confinement
            .get_or_try_init(|| Confinement::establish(self.workspace, options))
            .await?;
        // A runner has started the services already.
        let services = match self.workspace.requests().elect()? {
            Some(_runner) => services::start(self.workspace).await?,
            None => None,
        };
        Ok((Checker::new(self.workspace, Purpose::Landing, 1)?, services))
    }

    /// What the task's checks last printed.
    pub fn check_log(&self, id: TaskId) -> PathBuf {
        self.workspace
            .state_dir
            .join(format!("logs/t{id}-checks.log"))
    }

    /// The team's checks that cover the `changed` paths, then the task's own.
    pub fn checks_for(self, task: &'w Task, changed: &[String]) -> Result<Vec<&'w str>> {
        let changed: Vec<&str> = changed
            .iter()
            .filter_map(|path| path.strip_prefix(&self.workspace.repository.prefix))
            .collect();
        let mut commands = Vec::new();
        for check in &self.workspace.settings.checks {
            commands.extend(check.covers(&changed)?.then(|| check.command()));
        }
        for command in &task.own_checks {
            if !commands.contains(&command.as_str()) {
                commands.push(command);
            }
        }
        Ok(commands)
    }
}
