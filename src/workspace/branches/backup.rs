//! Tasks' commits as one git pack, to carry them to another clone.

use super::Branches;
use crate::error::{Error, Result};
use crate::task::Task;

fn commits(tasks: &[Task]) -> impl Iterator<Item = &String> {
    tasks.iter().flat_map(|task| {
        let undo = task.applied.as_ref().map(|applied| &applied.after);
        let revisions = [&task.root, &task.base, task.tip()].into_iter().chain(undo);
        revisions.map(|it| &it.commit).chain(&task.parents)
    })
}

fn lines<'a>(names: impl Iterator<Item = &'a String>) -> String {
    names.map(|name| format!("{name}\n")).collect()
}

impl Branches<'_> {
    /// Leaves out what the remotes have; with no remote, what the current branch has.
    pub async fn pack(&self, tasks: &[Task]) -> Result<Vec<u8>> {
        let git = &self.workspace.repository;
        let mut known = git.git(&["rev-parse", "--remotes"]).text().await?;
        if known.is_empty() {
            known = git.resolve("HEAD").await?.unwrap_or_default();
        }
        let known: String = known.lines().map(|it| format!("^{it}\n")).collect();
        let pack = git.git(&["pack-objects", "--revs", "--stdout", "--quiet"]);
        pack.input(lines(commits(tasks)) + &known).bytes().await
    }

    /// Gives the tasks their commits, refs and branches again. A branch of the user's is not moved.
    pub async fn unpack(&self, pack: Vec<u8>, tasks: &[Task]) -> Result<()> {
        let is_id =
            |name: &String| name.len() >= 40 && name.bytes().all(|it| it.is_ascii_hexdigit());
        let is_ours = |task: &Task| {
            let name = task.branch.strip_prefix("squad/").unwrap_or("/");
            name.bytes()
                .all(|it| it.is_ascii_alphanumeric() || it == b'-')
        };
        if !commits(tasks).all(is_id) || !tasks.iter().all(is_ours) {
            return Err(Error::new(
                "a task in it has a commit or branch that none can have",
            ));
        }
        let git = &self.workspace.repository;
        git.git(&["unpack-objects", "-q"]).input(pack).run().await?;
        let whole = git.git(&[
            "rev-list",
            "--objects",
            "--quiet",
            "--stdin",
            "--not",
            "--all",
        ]);
        whole
            .input(lines(commits(tasks)))
            .run()
            .await
            .map_err(|error| {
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
