//! The git worktrees that the program owns: for steps, for agent windows, and for the user to try a task in.

pub mod open;
pub mod pool;
pub mod recovery;
pub mod window;

use std::io::ErrorKind;
use std::path::PathBuf;

use super::Workspace;
use crate::error::{Error, Result};
use crate::git::{Worktree, layout};

/// A disk with less than this free is full.
const ROOM_BYTES: usize = 1 << 20;
/// Left by merely running code, and often missing from a young project's `.gitignore`.
const LITTER: [&str; 3] = ["__pycache__", ".pytest_cache", ".DS_Store"];

/// The worktrees that the program owns.
#[derive(Clone, Copy)]
pub struct Checkouts<'w> {
    pub(super) workspace: &'w Workspace,
}

impl Checkouts<'_> {
    pub fn root(&self) -> Result<PathBuf> {
        layout::checkouts_dir(&self.workspace.state_dir)
    }

    /// On a full disk agents and checks fail in words of their own, and every task would meet that.
    pub fn require_room(&self) -> Result<()> {
        for folder in [self.root()?, self.workspace.state_dir.clone()] {
            let probe = tempfile::tempfile_in(&folder)
                .and_then(|mut file| std::io::Write::write_all(&mut file, &vec![1; ROOM_BYTES]));
            if let Err(error) = probe
                && matches!(
                    error.kind(),
                    ErrorKind::StorageFull | ErrorKind::QuotaExceeded
                )
            {
                let place = format!("cannot write in {}", folder.display());
                return Err(Error::from(error).context(place).of_storage());
            }
        }
        Ok(())
    }

    /// What a checkout keeps and never commits, as patterns from the top of the repository.
    pub fn caches(&self) -> Vec<String> {
        let from_top = |pattern: &String| {
            let pattern = pattern
                .strip_prefix('.')
                .filter(|rest| rest.starts_with('/'))
                .unwrap_or(pattern);
            if pattern.trim_end_matches('/').contains('/') {
                format!(
                    "/{}{}",
                    self.workspace.repository.prefix,
                    pattern.trim_start_matches('/')
                )
            } else {
                pattern.to_owned()
            }
        };
        let copied = self.workspace.settings.sandbox.copy.iter();
        let copied =
            copied.map(|pattern| from_top(&format!("/{}", pattern.trim_start_matches("./"))));
        self.workspace
            .settings
            .caches
            .iter()
            .map(from_top)
            .chain(copied)
            .collect()
    }

    /// Patterns for new files that are no part of anyone's change.
    pub fn never_committed(&self) -> Vec<String> {
        [self.caches(), LITTER.map(String::from).into()].concat()
    }

    pub fn project_in(&self, worktree: &Worktree) -> PathBuf {
        worktree
            .path
            .join(&self.workspace.repository.prefix)
            .components()
            .collect()
    }
}
