//! A backup in one file: a copy of the ledger, with the tasks' commits in it as a git pack.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::actions::window_name;
use crate::error::{Context, Error, Result};
use crate::ledger::{Ledger, SavedLedger};
use crate::sys::{files, ids};
use crate::workspace::Workspace;

#[derive(Serialize)]
pub struct Contents {
    pub file: PathBuf,
    pub tasks: usize,
    pub windows: usize,
    /// Where a restore saved the ledger that it replaced.
    pub backup: Option<PathBuf>,
}

impl Contents {
    fn of(ledger: &Ledger, file: &Path) -> Result<Self> {
        Ok(Self {
            file: file.into(),
            tasks: ledger.states()?.len(),
            windows: ledger.windows()?.len(),
            backup: None,
        })
    }
}

/// Windows' undelivered edits are taken in first, so they are saved too.
pub async fn save(workspace: &Workspace, file: &Path, force: bool) -> Result<Contents> {
    if file.exists() && !force {
        return Err(Error::new(format!("{} exists already", file.display()))
            .hint("name another file, or add --force"));
    }
    for window in workspace.ledger.windows()? {
        let mut checkout = workspace.checkouts().window_checkout(&window.name).await?;
        checkout.take_in().await?;
    }
    let folder = tempfile::tempdir_in(&workspace.state_dir)?;
    let copy = folder.path().join("ledger");
    let saved = SavedLedger::copy_of(&workspace.ledger, &copy)?;
    saved.add_pack(&workspace.branches().pack(&saved.tasks()?).await?)?;
    let contents = Contents::of(&saved.ledger, file)?;
    drop(saved);
    files::write_private(file, fs_err::read(copy)?)?;
    Ok(contents)
}

pub async fn restore(workspace: &Workspace, file: &Path, force: bool) -> Result<Contents> {
    let ledger = &workspace.ledger;
    // Opening a database may write to it and beside it, and the user's file stays as it is.
    let folder = tempfile::tempdir_in(&workspace.state_dir)?;
    let copy = folder.path().join("ledger");
    fs_err::write(&copy, fs_err::read(file)?)?;
    let unusable = || format!("cannot restore {}", file.display());
    let saved = SavedLedger::open(&copy).context(unusable)?;
    for window in saved.ledger.windows().context(unusable)? {
        if window_name::normalise(&window.name).context(unusable)? != window.name {
            return Err(Error::new("a window in it has an invalid name").context(unusable()));
        }
    }
    let mut contents = Contents::of(&saved.ledger, file).context(unusable)?;
    if workspace.requests().is_busy()? {
        return Err(Error::new("tasks are being worked")
            .hint("wait for them, or run `squad-oc task stop --all`"));
    }
    let windows = ledger.windows()?;
    if !windows.is_empty() || ledger.last_entry()? > 0 || !ledger.states()?.is_empty() {
        if !force {
            let error = Error::new("this repository has tasks or windows of its own");
            return Err(error.hint("add --force to replace them; they are saved first"));
        }
        let backup = workspace
            .state_dir
            .join(format!("replaced-{}.registry", ids::random(8)));
        contents.backup = Some(save(workspace, &backup, false).await?.file);
    }
    let tasks = saved.tasks().context(unusable)?;
    let unpacked = workspace.branches().unpack(saved.pack()?, &tasks).await;
    unpacked.context(unusable)?;
    let checkouts = workspace.checkouts();
    for window in windows {
        checkouts.window_checkout(&window.name).await?.release()?;
    }
    saved.replace(ledger)?;
    workspace.requests().notice_dead_runner()?;
    Ok(contents)
}
