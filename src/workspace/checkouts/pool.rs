//! Worktrees that are made on demand and reused, so caches stay warm and disk use is bounded.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::error::Result;
use crate::git::Worktree;
use crate::sandbox::SandboxSpec;
use crate::sys::{files, ids};
use crate::task::TaskId;
use crate::workspace::Workspace;
use crate::workspace::shell::{self, Ending, Ran};

/// When one of these changes, what `setup` installed is out of date.
const DEPENDENCY_FILES: [&str; 14] = [
    "*.lock",
    "*.lockb",
    "*lock.json",
    "*lock.yaml",
    "*package.json",
    "*requirements*.txt",
    "*pyproject.toml",
    "*setup.py",
    "*setup.cfg",
    "*go.sum",
    "*pom.xml",
    "*.gradle*",
    "*.??proj",
    "*Cargo.toml",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Work,
    /// No agent ever works in these.
    Check,
    /// For checking what `task merge` is about to put in the user's files.
    Landing,
}

pub struct Pool<'w> {
    workspace: &'w Workspace,
    purpose: Purpose,
    records: RefCell<Vec<Record>>,
    taken: RefCell<BTreeSet<usize>>,
    free: Semaphore,
}

/// What the ledger keeps about a checkout.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Record {
    worktree: Option<Worktree>,
    /// The task whose edits may lie there uncommitted.
    owner: Option<TaskId>,
    /// What `setup` last ran for.
    set_up_for: Option<String>,
}

/// The use of one checkout. Dropping it gives it back.
pub struct Checkout<'p> {
    pool: &'p Pool<'p>,
    index: usize,
    pub worktree: Worktree,
    enclosure: OnceCell<SandboxSpec>,
    _permit: SemaphorePermit<'p>,
}

/// A `setup` command that did not succeed.
pub struct FailedSetup {
    pub command: String,
    pub ran: Ran,
}

impl Purpose {
    fn name(self) -> &'static str {
        match self {
            Self::Work => "work",
            Self::Check => "check",
            Self::Landing => "landing",
        }
    }

    fn note(self) -> String {
        format!("checkouts/{}", self.name())
    }
}

impl<'w> Pool<'w> {
    pub fn new(workspace: &'w Workspace, purpose: Purpose, size: usize) -> Result<Self> {
        let records = workspace
            .ledger
            .store
            .note(&purpose.note())?
            .unwrap_or_default();
        let free = Semaphore::new(size.min(Semaphore::MAX_PERMITS));
        Ok(Self {
            workspace,
            purpose,
            records: RefCell::new(records),
            taken: RefCell::default(),
            free,
        })
    }

    /// Waits for a free checkout. Its files are anything at all until it is prepared.
    pub async fn take(&'w self, commit: &str) -> Result<Checkout<'w>> {
        let permit = self.free.acquire().await?;
        let index = (0..)
            .find(|index| self.taken.borrow_mut().insert(*index))
            .unwrap_or_default();
        let path = self.workspace.checkouts().root()?.join(format!(
            "{}-{}",
            self.purpose.name(),
            index + 1
        ));
        let known = self
            .record(index)
            .worktree
            .filter(|known| known.path == path);
        let placeholder = Worktree {
            path,
            git_dir: PathBuf::new(),
        };
        let mut checkout = Checkout {
            pool: self,
            index,
            worktree: known.unwrap_or(placeholder),
            enclosure: OnceCell::new(),
            _permit: permit,
        };
        if let Some(owner) = self.record(index).owner {
            self.set_aside(&checkout.worktree, owner)?;
        }
        if !checkout.worktree.is_intact(&self.workspace.repository) {
            files::create_private_dir(&self.workspace.checkouts().root()?)?;
            self.update(index, |record| *record = Record::default())?;
            checkout.worktree = self
                .workspace
                .repository
                .add_worktree(&checkout.worktree.path, commit)
                .await?;
            self.update(index, |record| {
                record.worktree = Some(checkout.worktree.clone())
            })?;
        }
        checkout.worktree.unlock()?;
        Ok(checkout)
    }

    /// Edits that could not be committed are kept, never overwritten.
    fn set_aside(&self, worktree: &Worktree, owner: TaskId) -> Result<()> {
        if worktree.path.is_dir() {
            let kept = worktree
                .path
                .with_file_name(format!("unsaved-t{owner}-{}", ids::random(6)));
            fs_err::rename(&worktree.path, &kept)?;
            let remark = format!(
                "edits that could not be committed are in {}",
                kept.display()
            );
            self.workspace.ledger.remark(owner, &remark)?;
        }
        Ok(())
    }

    /// Checkouts that an earlier runner left with an owner. Pass the index to [`Self::set_owner`].
    pub fn abandoned(&self) -> Vec<(usize, TaskId, Worktree)> {
        let records = self.records.borrow();
        let owned = |(index, record): (usize, &Record)| {
            Some((index, record.owner?, record.worktree.clone()?))
        };
        records.iter().enumerate().filter_map(owned).collect()
    }

    pub fn set_owner(&self, index: usize, owner: Option<TaskId>) -> Result<()> {
        self.update(index, |record| record.owner = owner)
    }

    fn record(&self, index: usize) -> Record {
        self.records
            .borrow()
            .get(index)
            .cloned()
            .unwrap_or_default()
    }

    fn update(&self, index: usize, change: impl FnOnce(&mut Record)) -> Result<()> {
        let mut records = self.records.borrow_mut();
        if records.len() <= index {
            records.resize_with(index + 1, Record::default);
        }
        change(&mut records[index]);
        self.workspace
            .ledger
            .store
            .set_note(&self.purpose.note(), &*records)
    }
}

impl Checkout<'_> {
    /// The project's folder in it.
    pub fn directory(&self) -> PathBuf {
        self.pool.workspace.checkouts().project_in(&self.worktree)
    }

    /// Exists once [`Self::enclosure`] has been asked for.
    pub fn outputs(&self) -> PathBuf {
        crate::workspace::confinement::outputs_of(&self.worktree)
    }

    /// A small number that no other checkout of either pool has.
    fn slot(&self) -> usize {
        match self.pool.purpose {
            Purpose::Landing => 0,
            Purpose::Work => self.index * 2 + 1,
            Purpose::Check => self.index * 2 + 2,
        }
    }

    /// How to run commands in it.
    pub fn enclosure(&self) -> Result<&SandboxSpec> {
        if let Some(enclosure) = self.enclosure.get() {
            return Ok(enclosure);
        }
        let workspace = self.pool.workspace;
        let enclosure = workspace
            .confinement()?
            .enclose(workspace, &self.worktree, self.slot())?;
        Ok(self.enclosure.get_or_init(|| enclosure))
    }

    pub fn set_owner(&self, owner: Option<TaskId>) -> Result<()> {
        self.pool.set_owner(self.index, owner)
    }

    /// Leaves nothing but the files of `commit` and the caches.
    pub async fn reset(&self, commit: &str) -> Result<()> {
        self.worktree
            .reset(commit, &self.pool.workspace.checkouts().caches())
            .await?;
        let workspace = self.pool.workspace;
        workspace.confinement()?.furnish(workspace, &self.worktree)
    }

    /// Resets it, and runs `setup` unless the caches already hold what that would make.
    pub async fn prepare(&self, commit: &str) -> Result<Option<FailedSetup>> {
        self.reset(commit).await?;
        let workspace = self.pool.workspace;
        let (setup, caches) = (&workspace.settings.setup, workspace.checkouts().caches());
        if setup.is_empty() {
            return Ok(None);
        }
        let inputs = self.worktree.fingerprint(&DEPENDENCY_FILES).await?;
        let wanted = Some(ids::digest(
            [
                serde_json::to_vec(&(setup, &caches, workspace.confinement()?.is_sandboxed()))?,
                inputs,
            ]
            .concat(),
            32,
        ));
        if self.pool.record(self.index).set_up_for == wanted {
            return Ok(None);
        }
        self.pool
            .update(self.index, |record| record.set_up_for = None)?;
        let mut failed = None;
        for command in setup {
            let ran = shell::run(command, self, &workspace.settings.limits).await?;
            if ran.ending != Ending::Exited(0) {
                failed = Some(FailedSetup {
                    command: command.clone(),
                    ran,
                });
                break;
            }
        }
        // What setup rewrites, such as a lock file, is no part of anyone's change.
        self.worktree.restore(commit, &caches).await?;
        workspace
            .confinement()?
            .furnish(workspace, &self.worktree)?;
        // What it made outside the caches goes at the next reset, so it will have to run again.
        if failed.is_none() && !self.worktree.has_strays(&caches).await? {
            self.pool
                .update(self.index, |record| record.set_up_for = wanted)?;
        }
        Ok(failed)
    }
}

impl Drop for Checkout<'_> {
    fn drop(&mut self) {
        self.pool.taken.borrow_mut().remove(&self.index);
    }
}
