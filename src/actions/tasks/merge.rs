//! Putting a task's change in the user's files, and taking it out again.

use serde::Serialize;

use super::{refuse, require_change, require_local};
use crate::error::{Error, Result};
use crate::git::{Merge, Revision};
use crate::sys::lock::Lock;
use crate::task::{Applied, CheckOutcome, Event, Hold, State, Task, TaskId};
use crate::workspace::{RunOptions, Workspace};

#[derive(Debug, Clone, Default)]
pub struct MergeOptions {
    /// Also commit the task's change, and nothing else.
    pub commit: bool,
    /// Take work that is not ready, and do not check the result.
    pub force: bool,
    pub no_sandbox: bool,
}

#[derive(Debug, Serialize)]
pub struct Merged {
    /// The task, and the earlier ones whose work came with it.
    pub tasks: Vec<TaskId>,
    pub paths: Vec<String>,
    /// Files that now have conflict markers, or that only one side kept.
    pub conflicts: Vec<String>,
    pub commit: Option<String>,
    /// The user's files as they were.
    pub snapshot: String,
}

impl Merged {
    pub fn require_no_conflict(&self, id: TaskId) -> Result<()> {
        if self.conflicts.is_empty() {
            return Ok(());
        }
        Err(Error::new(format!(
            "task {id} conflicts with your changes in {}",
            self.conflicts.join(", ")
        ))
        .hint(format!(
            "settle the conflict markers there, or go back with `squad-oc task merge {id} --undo`"
        )))
    }
}

/// The commit that `--commit` makes, and what it does to the index.
struct Committing {
    parent: Option<String>,
    commit: String,
    staged: String,
    restaged: String,
}

fn is_merged(task: &Task) -> bool {
    task.state() == State::Merged
}

pub async fn merge(workspace: &Workspace, id: TaskId, options: &MergeOptions) -> Result<Merged> {
    let turn = workspace.checks().lock_user_files().await?;
    workspace.checkouts().await_saved(id).await?;
    if options.force {
        workspace.checkouts().notice_edits(id).await?;
    } else {
        super::require_unedited(workspace, id).await?;
    }
    let (git, task) = (&workspace.repository, workspace.ledger.get(id)?);
    require_mergeable(&task, options.force)?;
    let (mut before, mut merge) = onto_files(workspace, &task).await?;
    if !options.force {
        super::require_current_parts(workspace, &task)?;
        let check = |base, tree, setting| {
            check_again(workspace, &turn, &task, (base, tree), setting, options)
        };
        if merge.conflicts.is_empty() {
            check(
                before.clone(),
                merge.tree.clone(),
                "together with your files",
            )
            .await?;
        }
        if options.commit {
            let (head, alone) = onto_head(workspace, &task).await?;
            if merge.conflicts.is_empty() && alone.conflicts.is_empty() && alone.tree != merge.tree
            {
                check(head, alone.tree, "without your uncommitted files").await?;
            }
        }
        // Its window, and the user, may have gone on typing while the checks ran.
        super::require_unedited(workspace, id).await?;
        let now = workspace.ledger.get(id)?;
        if now.tip() != task.tip() || now.state() != task.state() {
            return refuse(
                &task,
                "changed while the merge was checked",
                "nothing was written; merge it again when it is ready",
            );
        }
        (before, merge) = onto_files(workspace, &task).await?;
    }
    let committing = if options.commit {
        Some(prepare_commit(workspace, &task, &merge).await?)
    } else {
        None
    };
    let after = git.private_commit(&merge.tree, &[&before.commit]).await?;
    workspace.branches().keep_for_undo(id, &after).await?;
    git.update_files(&before, &after.tree).await?;
    if let Some(Committing {
        parent,
        commit,
        staged,
        restaged,
    }) = &committing
    {
        git.advance_head(parent.as_deref(), commit, staged, restaged)
            .await
            .map_err(|error| {
                error
                    .context("the change is in your files, but was not committed")
                    .hint("run the same command again")
            })?;
    }
    let (paths, snapshot) = (
        git.changed_paths(&before.commit, &after.commit).await?,
        before.commit.clone(),
    );
    let commit = committing.map(|committing| committing.commit);
    let tasks = record(
        workspace,
        &task,
        Applied {
            before,
            after,
            commit: commit.clone(),
            tasks: Vec::new(),
        },
    )
    .await?;
    Ok(Merged {
        tasks,
        paths,
        conflicts: merge.conflicts,
        commit,
        snapshot,
    })
}

fn require_mergeable(task: &Task, force: bool) -> Result<()> {
    require_local(task)?;
    let id = task.id;
    match task.state() {
        _ if task.purpose.is_read_only() => refuse(
            task,
            "is read-only",
            format!("`squad-oc task show {id}` has its report"),
        ),
        State::Merged => refuse(task, "is merged already", "there is nothing to do"),
        state if task.running.is_some() => refuse(
            task,
            format_args!("is {state}"),
            format!("wait for it, or `squad-oc task stop {id}`"),
        ),
        state if state != State::Ready && !force => refuse(
            task,
            format_args!("is not ready, but {state}"),
            "add --force to take its work as it is",
        ),
        _ => require_change(task),
    }
}

async fn onto_files(workspace: &Workspace, task: &Task) -> Result<(Revision, Merge)> {
    let before = workspace.repository.snapshot().await?;
    let merge = workspace
        .branches()
        .replay(task, &before.tree, &is_merged)
        .await?;
    Ok((before, merge))
}

async fn onto_head(workspace: &Workspace, task: &Task) -> Result<(Revision, Merge)> {
    let git = &workspace.repository;
    let head = match git.resolve("HEAD").await? {
        Some(commit) => git.revision(&commit).await?,
        None => {
            git.private_commit(&git.git(&["mktree"]).text().await?, &[])
                .await?
        }
    };
    let merge = workspace
        .branches()
        .replay(task, &head.tree, &is_merged)
        .await?;
    Ok((head, merge))
}

/// The task's proof is for its own tree. What fails on `before` too is the user's own matter.
async fn check_again(
    workspace: &Workspace,
    turn: &Lock,
    task: &Task,
    (before, tree): (Revision, String),
    setting: &str,
    options: &MergeOptions,
) -> Result<()> {
    if tree == task.tip().tree {
        return Ok(());
    }
    let merged = workspace
        .repository
        .private_commit(&tree, &[&before.commit])
        .await?;
    let options = RunOptions {
        no_sandbox: options.no_sandbox,
        ..RunOptions::default()
    };
    let results = workspace
        .checks()
        .check_before_merge(turn, task, &before, &merged, &options)
        .await?;
    let Some(failed) = results
        .iter()
        .find(|result| result.outcome == CheckOutcome::Failed)
    else {
        return Ok(());
    };
    let log = workspace.checks().check_log(task.id);
    let hint = format!(
        "your files are unchanged, and the output is in {}; add --force to merge all the same",
        log.display()
    );
    refuse(
        task,
        format_args!("passes alone, but {setting} {failed}"),
        hint,
    )
}

async fn prepare_commit(
    workspace: &Workspace,
    task: &Task,
    in_files: &Merge,
) -> Result<Committing> {
    let git = &workspace.repository;
    let (parent, staged) = (git.resolve("HEAD").await?, git.staged_tree().await?);
    let (_, alone) = onto_head(workspace, task).await?;
    let restaged = workspace
        .branches()
        .replay(task, &staged, &is_merged)
        .await?;
    if let Some(path) = [in_files, &alone, &restaged]
        .iter()
        .flat_map(|merge| &merge.conflicts)
        .next()
    {
        let hint = "nothing was changed; commit your own work first, or merge without --commit";
        return refuse(
            task,
            format_args!("cannot be committed apart from your changes to {path}"),
            hint,
        );
    }
    let sign_off = workspace.settings.pull_requests.sign_off;
    let commit = git
        .commit(&alone.tree, parent.as_slice(), &task.subject, sign_off)
        .await?
        .commit;
    Ok(Committing {
        parent,
        commit,
        staged,
        restaged: restaged.tree,
    })
}

async fn record(workspace: &Workspace, task: &Task, mut applied: Applied) -> Result<Vec<TaskId>> {
    let mut tasks = workspace.branches().gathered_by(task)?;
    // One that was reworked since is not what came along.
    tasks.retain(|part| part.state() == State::Ready && part.rounds == task.gathered[&part.id]);
    tasks.push(task.clone());
    applied.tasks = tasks.iter().map(|task| task.id).collect();
    for task in tasks.iter().rev() {
        workspace
            .ledger
            .record(task.id, Event::Applied(applied.clone()))?;
        workspace.memory().remember(task).await?;
    }
    Ok(applied.tasks)
}

/// Takes a merge out of the user's files, keeping what they have done since.
pub async fn undo_merge(workspace: &Workspace, id: TaskId) -> Result<Vec<TaskId>> {
    let _turn = workspace.checks().lock_user_files().await?;
    let (git, task) = (&workspace.repository, workspace.ledger.get(id)?);
    require_local(&task)?;
    let Some(applied) = task
        .applied
        .as_ref()
        .filter(|_| task.hold == Some(Hold::Merged))
    else {
        return refuse(
            &task,
            "has not been merged into your files",
            "there is nothing to undo",
        );
    };
    if let Some(commit) = &applied.commit {
        return refuse(&task, "was committed", format!("run `git revert {commit}`"));
    }
    let now = git.snapshot().await?;
    let ours = git
        .private_commit(&now.tree, &[&applied.after.commit])
        .await?;
    let theirs = git
        .private_commit(&applied.before.tree, &[&applied.after.commit])
        .await?;
    let undone = git.merge(&ours.commit, &theirs.commit).await?;
    if !undone.conflicts.is_empty() {
        let hint = format!(
            "nothing was changed; `git restore --source={} PATH` gives a file as it was",
            applied.before.commit
        );
        return Err(Error::new(format!(
            "you have since edited the same lines of {}",
            undone.conflicts.join(", ")
        ))
        .hint(hint));
    }
    git.update_files(&now, &undone.tree).await?;
    for id in &applied.tasks {
        workspace
            .memory()
            .forget(&workspace.ledger.record(*id, Event::Unapplied)?)
            .await?;
    }
    Ok(applied.tasks.clone())
}
