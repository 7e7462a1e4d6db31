//! A task's commits: making them, showing them on its branch, and merging others in.

pub mod backup;
pub mod replay;

use super::Workspace;
use crate::error::Result;
use crate::git::Revision;
use crate::git::layout::scope;
use crate::sys::secrets;
use crate::task::{Ancestry, Event, Task, TaskId};

/// A task's commits and refs.
#[derive(Clone, Copy)]
pub struct Branches<'w> {
    pub(super) workspace: &'w Workspace,
}

impl Branches<'_> {
    /// Makes `tree` the task's commit on `parents`. The caller records it.
    pub async fn commit(&self, task: &Task, tree: &str, parents: &[String]) -> Result<Revision> {
        let head = self.commit_or_reuse(task, tree, parents).await?;
        if !self.point_at(task, &head).await? {
            let remark = format!(
                "{} is in your hands, so it was not moved to {}",
                task.branch, head.commit
            );
            self.workspace.ledger.remark(task.id, &remark)?;
        }
        Ok(head)
    }

    /// Moves the task's refs to `head`. False if its branch had to stay where it is.
    pub async fn point_at(&self, task: &Task, head: &Revision) -> Result<bool> {
        let mut refs = vec![self.private_ref("head", task.id)];
        let is_ours = self.may_move_branch(task, head).await?;
        refs.extend(is_ours.then(|| format!("refs/heads/{}", task.branch)));
        self.workspace
            .repository
            .set_refs(&refs, &head.commit)
            .await?;
        Ok(is_ours)
    }

    async fn commit_or_reuse(
        &self,
        task: &Task,
        tree: &str,
        parents: &[String],
    ) -> Result<Revision> {
        if let [parent] = parents {
            let parent = self.workspace.repository.revision(parent).await?;
            if parent.tree == tree {
                return Ok(parent);
            }
        }
        let (subject, sign_off) = (
            secrets::scrub(&task.subject),
            self.workspace.settings.pull_requests.sign_off,
        );
        self.workspace
            .repository
            .commit(tree, parents, &subject, sign_off)
            .await
    }

    /// Not if the user has checked it out, or it holds commits of theirs that `head` lacks.
    pub async fn may_move_branch(&self, task: &Task, head: &Revision) -> Result<bool> {
        let private = &self.private_ref("head", task.id);
        let Some(branch) = self.workspace.repository.branch(&task.branch).await? else {
            return Ok(true);
        };
        Ok(branch.checked_out.is_none()
            && (self.workspace.repository.resolve(private).await?.as_ref() == Some(&branch.commit)
                || self
                    .workspace
                    .repository
                    .is_ancestor(&branch.commit, &head.commit)
                    .await?))
    }

    /// Brings the task onto `base`. The result is checked again; a conflict goes to a round of work.
    pub async fn move_base(&self, id: TaskId, base: Revision) -> Result<Task> {
        let task = self.workspace.ledger.get(id)?;
        if task.base == base {
            return Ok(task);
        }
        self.merge_in(&task, &base, &task.base.commit, base.clone(), None)
            .await
    }

    /// Takes in what a person pushed to the task's branch. `base` is where that leaves the base.
    pub async fn adopt_push(&self, id: TaskId, pushed: Revision, base: Revision) -> Result<Task> {
        let task = self.workspace.ledger.get(id)?;
        let known = task.published.as_ref().unwrap_or(&task.base.commit);
        self.merge_in(&task, &pushed, known, base, None).await?;
        self.workspace.ledger.record(
            id,
            Event::Published {
                commit: pushed.commit,
            },
        )
    }

    /// Applies the difference from `replaced` to `incoming`, which need not be its descendant.
    pub async fn merge_in(
        &self,
        task: &Task,
        incoming: &Revision,
        replaced: &str,
        base: Revision,
        root: Option<Ancestry>,
    ) -> Result<Task> {
        let git = &self.workspace.repository;
        self.protect(task.id, &base).await?;
        let mut parents = Vec::new();
        for parent in task.parents.iter().filter(|parent| *parent != replaced) {
            if !git.is_ancestor(parent, &incoming.commit).await? {
                parents.push(parent.clone());
            }
        }
        parents.push(incoming.commit.clone());
        let theirs = git
            .private_commit(&incoming.tree, &[&incoming.commit, replaced])
            .await?;
        let merge = git.merge(&task.tip().commit, &theirs.commit).await?;
        let head = if task.head.is_none() && merge.tree == base.tree {
            None
        } else {
            Some(self.commit(task, &merge.tree, &parents).await?)
        };
        let same_change = self.is_same_change(task, &base, &merge.tree).await?;
        let moved = Event::Moved {
            root,
            base,
            head,
            parents,
            same_change,
            conflicts: merge.conflicts,
        };
        self.workspace.ledger.record(task.id, moved)
    }

    /// Keeps a task's base from git's garbage collection.
    pub async fn protect(&self, id: TaskId, base: &Revision) -> Result<()> {
        self.workspace
            .repository
            .set_refs(&[self.private_ref("base", id)], &base.commit)
            .await
    }

    /// Likewise for the user's files after a merge, whose parent is their files before it.
    pub async fn keep_for_undo(&self, id: TaskId, after: &Revision) -> Result<()> {
        self.workspace
            .repository
            .set_refs(&[self.private_ref("undo", id)], &after.commit)
            .await
    }

    pub fn private_ref(&self, kind: &str, id: impl std::fmt::Display) -> String {
        format!(
            "refs/{}/{kind}/{id}",
            scope(&self.workspace.repository.prefix)
        )
    }
}
