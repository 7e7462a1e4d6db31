//! A task's part in the team's memory: what it is told, and the one file that it leaves.

use std::path::PathBuf;

use jiff::tz::TimeZone;

use super::Workspace;
use crate::error::Result;
use crate::sys::{files, text};
use crate::task::Task;
use crate::team::Member;
use crate::team::memory::{self, LogFile};

const MEMORY_BYTES: usize = 6000;
const QUERY_BYTES: usize = 2000;

/// What a task is told of the team's memory, and what it adds.
#[derive(Clone, Copy)]
pub struct TaskMemory<'w> {
    pub(super) workspace: &'w Workspace,
}

impl TaskMemory<'_> {
    /// Where a task's log file goes, from the top of the repository.
    pub fn log_folder(&self) -> String {
        format!("{}.squad/log", self.workspace.repository.prefix)
    }

    /// The decisions and lessons that bear on `task`, those merged since the user last pulled too.
    pub async fn recall(&self, task: &Task, member: Option<&Member>) -> Result<String> {
        let listed = self
            .workspace
            .repository
            .list(&task.base.commit, &self.log_folder())
            .await?;
        let local = self.workspace.project.team_dir()?.join("log");
        let unseen: Vec<_> = listed
            .into_iter()
            .filter(|(name, _)| !local.join(name).exists())
            .collect();
        let blobs: Vec<&str> = unseen.iter().map(|(_, blob)| blob.as_str()).collect();
        let texts = self.workspace.repository.read_blobs(&blobs).await?;
        let logs = unseen.into_iter().zip(texts);
        let logs = logs.map(|((name, version), text)| LogFile {
            name,
            version,
            text: files::decode(&text),
        });
        let query = format!("{}\n{}", task.title, text::head(&task.body, QUERY_BYTES));
        memory::relevant(
            &self.workspace.project,
            member,
            &query,
            &logs.collect::<Vec<_>>(),
            MEMORY_BYTES,
        )
    }

    /// The path and text of the log file, if it belongs in the task's own change.
    pub async fn tracked_log(&self, task: &Task) -> Result<Option<(String, String)>> {
        let Some((name, text)) = log_entry(task) else {
            return Ok(None);
        };
        let path = format!("{}/{name}", self.log_folder());
        Ok(self.tracks_team(task).await?.then_some((path, text)))
    }

    /// Call once the task is merged: a team outside the repository gets the log file now.
    pub async fn remember(&self, task: &Task) -> Result<()> {
        self.untracked_log(task)
            .await?
            .map_or(Ok(()), |(path, text)| files::write(&path, text))
    }

    /// Call when its merge is undone.
    pub async fn forget(&self, task: &Task) -> Result<()> {
        self.untracked_log(task)
            .await?
            .map_or(Ok(()), |(path, _)| files::remove(&path))
    }

    async fn untracked_log(&self, task: &Task) -> Result<Option<(PathBuf, String)>> {
        let Some((name, text)) = log_entry(task) else {
            return Ok(None);
        };
        let path = self.workspace.project.team_dir()?.join("log").join(name);
        Ok((!self.tracks_team(task).await?).then_some((path, text)))
    }

    async fn tracks_team(&self, task: &Task) -> Result<bool> {
        // A local task's base is a snapshot, which holds an uncommitted team too.
        let commit = if task.issue.is_some() {
            &task.base.commit
        } else {
            "HEAD"
        };
        let roster = format!(
            "{commit}:{}.squad/team.md",
            self.workspace.repository.prefix
        );
        Ok(
            self.workspace.project.team_dir()? == self.workspace.project.local_dir()
                && self.workspace.repository.resolve(&roster).await?.is_some(),
        )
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
