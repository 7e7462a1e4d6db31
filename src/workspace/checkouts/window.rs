//! A window's own checkout. Its files are the truth about its task, whatever the window says.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Checkouts;
use crate::error::{Error, Result};
use crate::git::{Revision, Worktree};
use crate::sys::lock::Lock;
use crate::sys::{files, ids, text};
use crate::task::{Event, Task, TaskId};
use crate::team::Project;
use crate::trace;
use crate::workspace::{Workspace, root_span};

#[derive(Serialize, Deserialize)]
struct Record {
    worktree: Worktree,
    /// The task that the window last started.
    task: Option<TaskId>,
    /// Its files when they were last put there or taken in.
    known: Revision,
}

/// The sole use of a window's checkout, among our own processes.
pub struct WindowCheckout<'w> {
    workspace: &'w Workspace,
    name: String,
    /// `None` until it is made, and once the user has deleted it.
    record: Option<Record>,
    _turn: Lock,
}

fn note(name: &str) -> String {
    format!("window/{name}")
}

impl<'w> Checkouts<'w> {
    pub async fn window_checkout(&self, name: &str) -> Result<WindowCheckout<'w>> {
        let turn = Lock::queue(
            &self
                .workspace
                .state_dir
                .join(format!("windows/{name}.lock")),
        )
        .await?;
        Ok(WindowCheckout {
            workspace: self.workspace,
            name: name.into(),
            record: self.window_record(name)?,
            _turn: turn,
        })
    }

    fn window_record(&self, name: &str) -> Result<Option<Record>> {
        let record: Option<Record> = self.workspace.ledger.store.note(&note(name))?.flatten();
        Ok(record.filter(|record| record.worktree.is_intact(&self.workspace.repository)))
    }

    /// The project's folder in the window's checkout, if it has one.
    pub fn window_folder(&self, name: &str) -> Result<Option<PathBuf>> {
        let record = self.window_record(name)?;
        Ok(record.map(|record| self.project_in(&record.worktree)))
    }

    /// Takes in what a task's window has edited. True if that voided its checks and review.
    pub async fn notice_edits(&self, id: TaskId) -> Result<bool> {
        match self.workspace.ledger.get(id)?.assignment {
            Some(assignment) => {
                let mut checkout = self.window_checkout(&assignment.window).await?;
                Ok(checkout.holds(id) && checkout.take_in().await?)
            }
            None => Ok(false),
        }
    }

    /// Adds the step that a window has just finished to the task's trace.
    pub fn trace_window_step(&self, task: &Task) -> Result<()> {
        let Some(done) = task.window_steps.last() else {
            return Ok(());
        };
        let span = root_span(task)
            .child(&format!("squad-oc.step.{}", done.step), done.began)
            .attribute("squad.step", done.step)
            .attribute("squad.window", &done.window);
        let need = task.need().map(|need| need.reason.clone());
        trace::append(
            &self.workspace.project,
            &[span.finish(None), root_span(task).finish(need)],
        )
    }
}

impl WindowCheckout<'_> {
    pub fn holds(&self, id: TaskId) -> bool {
        self.record.as_ref().is_some_and(|it| it.task == Some(id))
    }

    /// Whether its files, as last taken in, are exactly the task's.
    pub fn matches(&self, task: &Task) -> bool {
        let is_same = |record: &Record| record.known.tree == task.tip().tree;
        self.holds(task.id) && self.record.as_ref().is_some_and(is_same)
    }

    /// Makes it, from the user's files, unless it is there.
    pub async fn provide(&mut self) -> Result<()> {
        if self.record.is_none() {
            self.make(self.workspace.repository.snapshot().await?, None)
                .await?;
        }
        Ok(())
    }

    async fn make(&mut self, known: Revision, task: Option<TaskId>) -> Result<()> {
        let workspace = self.workspace;
        let folder = workspace.checkouts().root()?;
        files::create_private_dir(&folder)?;
        let path = folder.join(format!("window-{}", self.name));
        // Git has forgotten this folder, but it may hold work.
        if path.exists() {
            fs_err::rename(&path, self.folder_aside()?)?;
        }
        let adding = Lock::queue(&workspace.state_dir.join("windows.lock")).await?;
        let worktree = workspace
            .repository
            .add_worktree(&path, &known.commit)
            .await?;
        drop(adding);
        worktree.reset(&known.commit, &[]).await?;
        let root = workspace.project.root.to_string_lossy();
        files::write(&Project::pointer_beside(&path), root.as_bytes())?;
        self.keep(Record {
            worktree,
            task,
            known,
        })
        .await
    }

    /// A new path, for files that must leave the checkout and that no commit holds.
    fn folder_aside(&self) -> Result<PathBuf> {
        let name = format!("unsaved-{}-{}", self.name, ids::random(6));
        Ok(self.workspace.checkouts().root()?.join(name))
    }

    /// Records its edits as its task's. True if that voided the task's checks and review.
    pub async fn take_in(&mut self) -> Result<bool> {
        let (workspace, git) = (self.workspace, &self.workspace.repository);
        let Some((record, id)) = self.record.as_ref().and_then(|it| Some((it, it.task?))) else {
            return Ok(false);
        };
        let task = workspace.ledger.get(id)?;
        if !task.is_with(&self.name) {
            return Ok(false);
        }
        let tree = record
            .worktree
            .peek(&workspace.checkouts().never_committed())
            .await?;
        if tree == record.known.tree {
            return Ok(false);
        }
        let (known, head) = if record.known.tree == task.tip().tree {
            let head = workspace
                .branches()
                .commit(&task, &tree, &task.parents)
                .await?;
            (head.clone(), head)
        } else {
            // The task has been moved meanwhile, say onto a newer base.
            let start = [record.known.commit.as_str()];
            let edited = git.private_commit(&tree, &start).await?;
            let moved = git.private_commit(&task.tip().tree, &start).await?;
            let merged = git.merge(&edited.commit, &moved.commit).await?.tree;
            (
                edited,
                workspace
                    .branches()
                    .commit(&task, &merged, &task.parents)
                    .await?,
            )
        };
        let (window, worktree) = (self.name.clone(), record.worktree.clone());
        let after = workspace
            .ledger
            .record(id, Event::Edited { window, head })?;
        self.keep(Record {
            worktree,
            task: Some(id),
            known,
        })
        .await?;
        Ok(after.work_due && !task.work_due)
    }

    /// Puts the task's files there, after [`Self::take_in`]. Edits that belong to no task are kept
    /// under a ref, and files that would no longer be ignored in a folder. Those are returned.
    pub async fn load(&mut self, task: &Task) -> Result<Vec<String>> {
        let tip = task.tip().clone();
        if self.matches(task) {
            return Ok(Vec::new());
        }
        let Some(worktree) = self.record.as_ref().map(|it| it.worktree.clone()) else {
            return self.make(tip, Some(task.id)).await.map(|()| Vec::new());
        };
        let mut kept: Vec<String> = self.keep_strays().await?.into_iter().collect();
        // If this is cut short, the files must not be taken for edits of the last task.
        self.release()?;
        let (staying, aside) = (
            self.workspace.checkouts().never_committed(),
            self.folder_aside()?,
        );
        if worktree.switch(&tip.commit, &staying, &aside).await? {
            kept.push(aside.display().to_string());
        }
        self.keep(Record {
            worktree,
            task: Some(task.id),
            known: tip,
        })
        .await?;
        Ok(kept)
    }

    async fn keep_strays(&self) -> Result<Option<String>> {
        let (workspace, git) = (self.workspace, &self.workspace.repository);
        let Some(Record {
            worktree, known, ..
        }) = &self.record
        else {
            return Ok(None);
        };
        let tree = worktree
            .peek(&workspace.checkouts().never_committed())
            .await?;
        if tree == known.tree {
            return Ok(None);
        }
        let edits = git.private_commit(&tree, &[&known.commit]).await?;
        let name = format!("{}-{}", self.name, text::head(&tree, 8));
        let kept = workspace.branches().private_ref("kept", name);
        git.set_refs(std::slice::from_ref(&kept), &edits.commit)
            .await?;
        Ok(Some(kept))
    }

    /// From now on its files are no task's.
    pub fn release(&mut self) -> Result<()> {
        if let Some(record) = &mut self.record {
            record.task = None;
        }
        let store = &self.workspace.ledger.store;
        store.set_note(&note(&self.name), &self.record)
    }

    /// Deletes it. Edits are kept as by [`Self::load`].
    pub async fn remove(mut self) -> Result<Option<String>> {
        self.take_in().await?;
        let (workspace, kept) = (self.workspace, self.keep_strays().await?);
        if let Some(Record { worktree, .. }) = self.record.take() {
            if worktree
                .has_ignored(&workspace.checkouts().never_committed())
                .await?
            {
                let path = worktree.path.display();
                return Err(Error::new(format!("{path} holds git-ignored files"))
                    .hint("move or delete them first; `git clean -ndX` there lists them"));
            }
            files::remove(&worktree.path)?;
            files::remove(&worktree.git_dir)?;
            files::remove(&Project::pointer_beside(&worktree.path))?;
        }
        let known = std::iter::once(workspace.branches().private_ref("window", &self.name));
        workspace.repository.delete_refs(known).await?;
        self.release().map(|()| kept)
    }

    async fn keep(&mut self, record: Record) -> Result<()> {
        let workspace = self.workspace;
        let protection = [workspace.branches().private_ref("window", &self.name)];
        workspace
            .ledger
            .store
            .set_note(&note(&self.name), &record)?;
        let known = &self.record.insert(record).known;
        workspace
            .repository
            .set_refs(&protection, &known.commit)
            .await
    }
}
