//! A local task's change, laid onto files that it did not start from.

use super::Workspace;
use crate::error::{Error, Result};
use crate::git::{Merge, Revision, change_id};
use crate::task::{Event, State, Task};

impl Workspace {
    /// `tree` with the task's change, and the changes of the tasks that it builds on, but for
    /// those that `tree` has already.
    pub async fn replay(
        &self,
        task: &Task,
        tree: &str,
        is_in_tree: impl Fn(&Task) -> bool,
    ) -> Result<Merge> {
        let mut earlier = self.ledger.ancestors(task)?;
        earlier.retain(|task| task.head.is_some());
        let present: Vec<_> = earlier.iter().filter(|task| is_in_tree(task)).collect();
        // Git merges from the common ancestors, so these parents say what is no part of the change.
        let mut known = vec![task.base.commit.as_str()];
        if present.len() < earlier.len() {
            known = vec![&task.root.commit];
            known.extend(
                present
                    .iter()
                    .filter(|task| !task.cleaned)
                    .map(|task| task.tip().commit.as_str()),
            );
        }
        let ours = self.repository.private_commit(tree, &known).await?;
        self.repository
            .merge(&ours.commit, &task.tip().commit)
            .await
    }

    /// Makes the task a single commit on `root`, with nothing of the user's snapshot in its history.
    pub async fn transplant(&self, task: &Task, root: Revision) -> Result<Task> {
        let merge = self
            .replay(task, &root.tree, |earlier| earlier.state() == State::Merged)
            .await?;
        if !merge.conflicts.is_empty() {
            return Err(
                Error::new(format!("it conflicts in {}", merge.conflicts.join(", ")))
                    .hint("push the work that it builds on first, or merge it into your files"),
            );
        }
        self.protect(task.id, &root).await?;
        let parents = vec![root.commit.clone()];
        let head = Some(self.commit(task, &merge.tree, &parents).await?);
        let same_change = self.is_same_change(task, &root, &merge.tree).await?;
        let moved = Event::Moved {
            root: Some(root.clone()),
            base: root,
            head,
            parents,
            same_change,
            conflicts: Vec::new(),
        };
        self.ledger.record(task.id, moved)
    }

    /// Brings a local task onto the user's files as they are now. A conflict goes to a round of work.
    pub async fn follow_working_tree(&self, task: &Task) -> Result<Task> {
        let git = &self.repository;
        let root = git.snapshot().await?;
        let mut base = root.clone();
        if task.base != task.root {
            let theirs = git.private_commit(&root.tree, &[&task.root.commit]).await?;
            let merge = git.merge(&task.base.commit, &theirs.commit).await?;
            if !merge.conflicts.is_empty() {
                return Err(Error::new(format!(
                    "your files conflict with the tasks that it builds on, in {}",
                    merge.conflicts.join(", ")
                ))
                .hint("merge those tasks first, and add this one again"));
            }
            base = git
                .private_commit(&merge.tree, &[&task.base.commit, &root.commit])
                .await?;
        }
        self.merge_in(task, &base, &task.base.commit, base.clone(), Some(root))
            .await
    }

    pub(super) async fn is_same_change(
        &self,
        task: &Task,
        base: &Revision,
        tree: &str,
    ) -> Result<bool> {
        let git = &self.repository;
        let (before, after) = tokio::try_join!(
            git.patch(&task.base.commit, &task.tip().commit),
            git.patch(&base.commit, tree)
        )?;
        Ok(change_id(&before) == change_id(&after))
    }
}
