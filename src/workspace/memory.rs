//! A task's part in the team's memory: what it is told, and the log file that it leaves.
//!
//! If the team is committed, the log file is part of the task's change. Otherwise it is written at the merge.

use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;

use super::blocking::off_thread;
use crate::error::Result;
use crate::git::Repository;
use crate::sys::{files, text};
use crate::task::Task;
use crate::team::memory::{self, LogFile};
use crate::team::{Member, Project};

const MEMORY_BYTES: usize = 6000;
const QUERY_BYTES: usize = 2000;

pub struct TaskMemory<'w> {
    pub(super) project: &'w Project,
    pub(super) repository: &'w Repository,
}

impl TaskMemory<'_> {
    /// From the top of the repository.
    fn log_folder(&self) -> String {
        format!("{}.squad/log", self.repository.prefix)
    }

    /// The decisions and lessons that bear on `task`, including those that only its base has.
    pub async fn recall(&self, task: &Task, member: Option<&Member>) -> Result<String> {
        let (git, local) = (self.repository, self.project.team_dir()?.join("log"));
        let mut unseen = git.list(&task.base.commit, &self.log_folder()).await?;
        unseen.retain(|(name, _)| !local.join(name).exists());
        let blobs: Vec<&str> = unseen.iter().map(|(_, blob)| blob.as_str()).collect();
        let texts = git.read_blobs(&blobs).await?;
        let logs = unseen.into_iter().zip(texts);
        let logs = logs.map(|((name, version), text)| LogFile {
            name,
            version,
            text: files::decode(&text),
        });
        let logs: Vec<_> = logs.collect();
        let query = format!("{}\n{}", task.title, text::head(&task.body, QUERY_BYTES));
        let (project, member) = (self.project.clone(), member.cloned());
        off_thread(move || memory::relevant(&project, member.as_ref(), &query, &logs, MEMORY_BYTES))
            .await
    }

    /// The path from the top of the repository, and the text, of the task's log file, if it has one.
    pub(super) fn log(&self, task: &Task) -> Option<(String, String)> {
        let (name, text) = log_entry(task)?;
        Some((format!("{}/{name}", self.log_folder()), text))
    }

    /// The path and text of the log file, if it belongs in the task's own change.
    pub async fn log_to_commit(
        &self,
        task: &Task,
        team_dir: &Path,
    ) -> Result<Option<(String, String)>> {
        let log = self
            .log(task)
            .filter(|_| team_dir == self.project.local_dir());
        let belongs = log.is_some() && self.is_team_committed(task).await?;
        Ok(log.filter(|_| belongs))
    }

    /// Call once the task is merged. Writes the log file, unless the change has brought it.
    pub async fn remember(&self, task: &Task) -> Result<()> {
        let log = self.log_outside_change(task).await?;
        log.map_or(Ok(()), |(path, text)| files::write(&path, text))
    }

    /// Call when its merge is undone.
    pub async fn forget(&self, task: &Task) -> Result<()> {
        let log = self.log_outside_change(task).await?;
        log.map_or(Ok(()), |(path, _)| files::remove(&path))
    }

    async fn log_outside_change(&self, task: &Task) -> Result<Option<(PathBuf, String)>> {
        let Some((name, text)) = log_entry(task) else {
            return Ok(None);
        };
        // HEAD may have gained or lost the team since the work, so a local task's own tree decides.
        let in_tree = format!("{}:{}/{name}", task.tip().tree, self.log_folder());
        let is_in_change = match task.issue {
            Some(_) => self.is_team_committed(task).await?,
            None => self.repository.resolve(&in_tree).await?.is_some(),
        };
        let team_dir = self.project.team_dir()?;
        let has_arrived = is_in_change && team_dir == self.project.local_dir();
        Ok((!has_arrived).then(|| (team_dir.join("log").join(name), text)))
    }

    async fn is_team_committed(&self, task: &Task) -> Result<bool> {
        // A local task's base is a snapshot, which holds an uncommitted team too.
        let commit = task.issue.map_or("HEAD", |_| &task.base.commit);
        let roster = format!("{commit}:{}.squad/team.md", self.repository.prefix);
        Ok(self.repository.resolve(&roster).await?.is_some())
    }
}

fn log_entry(task: &Task) -> Option<(String, String)> {
    let date = TimeZone::UTC.to_datetime(task.created).date();
    let (member, reference) = (task.member.as_deref()?, task.reference());
    memory::log_entry(
        &task.trace,
        &task.title,
        member,
        &reference,
        date,
        &task.decisions,
        &task.learned,
    )
}
