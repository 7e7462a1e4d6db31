//! A task's commits: making them, showing them on its branch, and merging others in.

use super::Workspace;
use crate::error::Result;
use crate::git::Revision;
use crate::sys::secrets;
use crate::task::{Event, Footing, Task, TaskId};

impl Workspace {
    /// Makes `tree` the task's commit on `parents`. The caller records it.
    pub(super) async fn commit(
        &self,
        task: &Task,
        tree: &str,
        parents: &[String],
    ) -> Result<Revision> {
        let head = self.commit_or_reuse(task, tree, parents).await?;
        if !self.point_at(task, &head).await? {
            let remark = format!(
                "{} is in your hands, so it was not moved to {}",
                task.branch, head.commit
            );
            self.ledger.remark(task.id, &remark)?;
        }
        Ok(head)
    }

    /// Moves the task's refs to `head`. False if its branch had to stay where it is.
    pub(super) async fn point_at(&self, task: &Task, head: &Revision) -> Result<bool> {
        let mut refs = vec![self.private_ref("head", task.id)];
        let is_ours = self.may_move_branch(task, head).await?;
        refs.extend(is_ours.then(|| format!("refs/heads/{}", task.branch)));
        self.repository.set_refs(&refs, &head.commit).await?;
        Ok(is_ours)
    }

    async fn commit_or_reuse(
        &self,
        task: &Task,
        tree: &str,
        parents: &[String],
    ) -> Result<Revision> {
        if let [parent] = parents {
            let parent = self.repository.revision(parent).await?;
            if parent.tree == tree {
                return Ok(parent);
            }
        }
        let (subject, sign_off) = (
            secrets::scrub(&task.subject),
            self.settings.pull_requests.sign_off,
        );
        self.repository
            .commit(tree, parents, &subject, sign_off)
            .await
    }

    /// Not if the user has checked it out, or it holds commits of theirs that `head` lacks.
    pub(super) async fn may_move_branch(&self, task: &Task, head: &Revision) -> Result<bool> {
        let private = &self.private_ref("head", task.id);
        let Some(branch) = self.repository.branch(&task.branch).await? else {
            return Ok(true);
        };
        Ok(branch.checked_out.is_none()
            && (self.repository.resolve(private).await?.as_ref() == Some(&branch.commit)
                || self
                    .repository
                    .is_ancestor(&branch.commit, &head.commit)
                    .await?))
    }

    /// Brings the task onto `base`. The result is checked again; a conflict goes to a round of work.
    pub async fn move_base(&self, id: TaskId, base: Revision) -> Result<Task> {
        let task = self.ledger.get(id)?;
        if task.base == base {
            return Ok(task);
        }
        self.merge_in(&task, &base, &task.base.commit, base.clone(), None)
            .await
    }

    /// Takes in what a person pushed to the task's branch. `base` is where that leaves the base.
    pub async fn adopt_push(&self, id: TaskId, pushed: Revision, base: Revision) -> Result<Task> {
        let task = self.ledger.get(id)?;
        let known = task.published.as_ref().unwrap_or(&task.base.commit);
        self.merge_in(&task, &pushed, known, base, None).await?;
        self.ledger.record(
            id,
            Event::Published {
                commit: pushed.commit,
            },
        )
    }

    /// Applies the difference from `replaced` to `incoming`, which need not be its descendant.
    pub(super) async fn merge_in(
        &self,
        task: &Task,
        incoming: &Revision,
        replaced: &str,
        base: Revision,
        root: Option<Footing>,
    ) -> Result<Task> {
        let git = &self.repository;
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
        self.ledger.record(task.id, moved)
    }
}
