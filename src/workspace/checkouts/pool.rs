//! Worktrees that are made on demand and reused, so caches stay warm and disk use is bounded.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::error::Result;
use crate::git::Worktree;
use crate::ledger::{Key, Note};
use crate::sandbox::SandboxSpec;
use crate::sys::ids;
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum PoolKind {
    Work,
    /// No agent ever works in these.
    Check,
    /// For checking what `task merge` is about to put in the user's files.
    #[strum(serialize = "landing")]
    Merge,
}

pub struct Pool<'w> {
    workspace: &'w Workspace,
    kind: PoolKind,
    slots: RefCell<Vec<Slot>>,
    taken: RefCell<BTreeSet<usize>>,
    free: Semaphore,
}

/// What the ledger keeps about a checkout.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Slot {
    worktree: Option<Worktree>,
    /// The task whose edits may lie there uncommitted.
    owner: Option<TaskId>,
    /// A digest of the settings and dependency files with which `setup` last succeeded.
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

impl PoolKind {
    fn note(self) -> Note<Vec<Slot>> {
        Note::new(Key::Checkouts(self.into()))
    }
}

impl<'w> Pool<'w> {
    pub fn new(workspace: &'w Workspace, kind: PoolKind, size: usize) -> Result<Self> {
        let slots = workspace.ledger.note(&kind.note())?.unwrap_or_default();
        let free = Semaphore::new(size.min(Semaphore::MAX_PERMITS));
        Ok(Self {
            workspace,
            kind,
            slots: RefCell::new(slots),
            taken: RefCell::default(),
            free,
        })
    }

    /// Waits for a free checkout. It holds what its last user left, until it is reset.
    pub async fn take(&'w self, commit: &str) -> Result<Checkout<'w>> {
        let permit = self.free.acquire().await?;
        let index = (0..)
            .find(|index| self.taken.borrow_mut().insert(*index))
            .unwrap_or_default();
        let (checkouts, slot) = (self.workspace.checkouts(), self.slot(index));
        let name = format!("{}-{}", <&str>::from(self.kind), index + 1);
        let path = checkouts.root()?.join(&name);
        let known = slot.worktree.clone().filter(|known| known.path == path);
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
        if let Some((owner, worktree)) = slot.owner.zip(slot.worktree) {
            self.set_aside(&worktree, owner)?;
        }
        if !checkout.worktree.is_intact(&self.workspace.repository) {
            self.update(index, |slot| *slot = Slot::default())?;
            checkout.worktree = checkouts.add(&name, commit).await?;
            let made = Some(checkout.worktree.clone());
            self.update(index, |slot| slot.worktree = made)?;
        }
        checkout.worktree.unlock()?;
        Ok(checkout)
    }

    /// Edits that could not be committed are kept, never overwritten.
    fn set_aside(&self, worktree: &Worktree, owner: TaskId) -> Result<()> {
        if worktree.path.is_dir() {
            let name = format!("unsaved-t{owner}-{}", ids::random(6));
            let kept = worktree.path.with_file_name(name);
            fs_err::rename(&worktree.path, &kept)?;
            let kept = kept.display();
            let remark = format!("edits that could not be committed are in {kept}");
            self.workspace.ledger.remark(owner, &remark)?;
        }
        Ok(())
    }

    /// The index, owner and worktree of each checkout that has an owner.
    pub(super) fn with_unsaved_edits(&self) -> Vec<(usize, TaskId, Worktree)> {
        let slots = self.slots.borrow();
        let owned =
            |(index, slot): (usize, &Slot)| Some((index, slot.owner?, slot.worktree.clone()?));
        slots.iter().enumerate().filter_map(owned).collect()
    }

    pub(super) fn set_owner(&self, index: usize, owner: Option<TaskId>) -> Result<()> {
        self.update(index, |slot| slot.owner = owner)
    }

    /// Makes `setup` run again in every checkout, though no dependency file has changed.
    pub fn forget_setup(&self) {
        for slot in self.slots.borrow_mut().iter_mut() {
            slot.set_up_for = None;
        }
    }

    fn slot(&self, index: usize) -> Slot {
        self.slots.borrow().get(index).cloned().unwrap_or_default()
    }

    fn update(&self, index: usize, change: impl FnOnce(&mut Slot)) -> Result<()> {
        let mut slots = self.slots.borrow_mut();
        if slots.len() <= index {
            slots.resize_with(index + 1, Slot::default);
        }
        change(&mut slots[index]);
        self.workspace.ledger.set_note(&self.kind.note(), &*slots)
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

    /// `SQUAD_SLOT`: a small number that no other checkout has, in any pool.
    fn number(&self) -> usize {
        match self.pool.kind {
            PoolKind::Merge => 0,
            PoolKind::Work => self.index * 2 + 1,
            PoolKind::Check => self.index * 2 + 2,
        }
    }

    /// How to run commands in it.
    pub fn enclosure(&self) -> Result<&SandboxSpec> {
        if let Some(enclosure) = self.enclosure.get() {
            return Ok(enclosure);
        }
        let workspace = self.pool.workspace;
        let confinement = workspace.confinement()?;
        let enclosure = confinement.enclose(workspace, &self.worktree, self.number())?;
        Ok(self.enclosure.get_or_init(|| enclosure))
    }

    pub fn set_owner(&self, owner: Option<TaskId>) -> Result<()> {
        self.pool.set_owner(self.index, owner)
    }

    /// Runs a `setup` or `checks` command in the project's folder.
    pub async fn run(&self, script: &str) -> Result<Ran> {
        let limits = &self.pool.workspace.settings.limits;
        shell::run(script, self.enclosure()?, &self.directory(), limits).await
    }

    /// Leaves nothing but the files of `commit` and the caches.
    pub async fn reset(&self, commit: &str) -> Result<()> {
        let workspace = self.pool.workspace;
        let caches = workspace.checkouts().caches();
        self.worktree.reset(commit, &caches).await?;
        let confinement = workspace.confinement()?;
        confinement.copy_files_in(workspace, &self.worktree).await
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
        let confinement = workspace.confinement()?;
        let settings = serde_json::to_vec(&(setup, &caches, confinement.is_sandboxed()))?;
        let wanted = Some(ids::digest([settings, inputs].concat(), 32));
        if self.pool.slot(self.index).set_up_for == wanted {
            return Ok(None);
        }
        self.pool
            .update(self.index, |slot| slot.set_up_for = None)?;
        let mut failed = None;
        for command in setup {
            let ran = self.run(command).await?;
            if ran.ending != Ending::Exited(0) {
                let command = command.clone();
                failed = Some(FailedSetup { command, ran });
                break;
            }
        }
        // What setup rewrites, such as a lock file, is no part of anyone's change.
        self.worktree.restore(commit, &caches).await?;
        confinement.copy_files_in(workspace, &self.worktree).await?;
        // The next reset deletes what setup made outside the caches, and setup then has to run again.
        if failed.is_none() && !self.worktree.has_strays(&caches).await? {
            self.pool
                .update(self.index, |slot| slot.set_up_for = wanted)?;
        }
        Ok(failed)
    }
}

impl Drop for Checkout<'_> {
    fn drop(&mut self) {
        self.pool.taken.borrow_mut().remove(&self.index);
    }
}
