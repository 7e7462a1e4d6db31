//! Tasks' commits as one git pack, to carry them to another clone.

use super::Branches;
use crate::error::{Error, Result};
use crate::task::Task;

fn commits(tasks: &[Task]) -> Vec<&str> {
    let commits = tasks.iter().flat_map(|task| {
        let undo = task.applied.as_ref().map(|applied| &applied.after);
        let revisions = [&task.root, &task.base, task.tip()].into_iter().chain(undo);
        revisions.map(|it| &it.commit).chain(&task.parents)
    });
    commits.map(String::as_str).collect()
}

impl Branches<'_> {
    pub async fn pack(&self, tasks: &[Task]) -> Result<Vec<u8>> {
        self.repository.pack(&commits(tasks)).await
    }

    /// Gives the tasks their commits, refs and branches again. A branch of the user's is not moved.
    pub async fn unpack(&self, pack: Vec<u8>, tasks: &[Task]) -> Result<()> {
        let commits = commits(tasks);
        let is_id = |name: &&str| name.len() >= 40 && name.bytes().all(|it| it.is_ascii_hexdigit());
        let is_ours = |task: &Task| {
            let name = task.branch.strip_prefix("squad/").unwrap_or("/");
            name.bytes()
                .all(|it| it.is_ascii_alphanumeric() || it == b'-')
        };
        if !commits.iter().all(is_id) || !tasks.iter().all(is_ours) {
            return Err(Error::new(
                "a task in it has a commit or branch that none can have",
            ));
        }
        self.repository.unpack(pack).await?;
        let complete = self.repository.require_history(&commits).await;
        complete.map_err(|error| {
            error
                .context("its tasks build on commits that this repository lacks")
                .hint("restore it in a clone of the same repository, after `git fetch`")
        })?;
        for task in tasks {
            self.protect(task.id, &task.base).await?;
            if let Some(head) = &task.head {
                self.point_at(task, head).await?;
            }
            if let Some(applied) = &task.applied {
                self.keep_for_undo(task.id, &applied.after).await?;
            }
        }
        Ok(())
    }
}
