//! A watcher that outlives the command which started it.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use serde::Serialize;

use super::heartbeat::Status;
use super::watch::is_watched;
use crate::error::{Error, Result};
use crate::sys::process::{self, Group, Startup};
use crate::sys::{files, text};
use crate::workspace::Workspace;

/// How long to wait for the first poll. If it takes longer, the watcher is left to go on.
const FIRST_POLL_WAIT: Duration = Duration::from_secs(30);

#[derive(Serialize)]
pub struct Detached {
    /// False if it has ended already.
    pub running: bool,
    pub log: PathBuf,
}

/// Starts this same command again without `--detach`. What fails at the first poll fails here.
pub async fn detach(workspace: &Workspace) -> Result<Detached> {
    if is_watched(workspace)? {
        return Err(Error::new("Ralph is already running in this repository")
            .hint("`squad-oc watch --health` shows it"));
    }
    let log = workspace.state_dir.join("ralph.log");
    fs_err::write(&log, "")?;
    let mut command = process::ourselves()?;
    let mut arguments = std::env::args_os().skip(1);
    while let Some(argument) = arguments.next() {
        // The child inherits the folder that `-C` has already changed to.
        match argument.as_encoded_bytes() {
            b"-C" => drop(arguments.next()),
            b"--detach" | [b'-', b'C', ..] => {}
            _ => drop(command.arg(argument)),
        }
    }
    command.stdin(Stdio::null());
    let mut group = Group::spawn_logged(command, &log)?;
    let pid = group.child.id();
    let has_polled = |status: Status| Some(status.pid) == pid && status.next_poll.is_some();
    let first_poll = async {
        while !Status::read(&workspace.project).is_ok_and(|status| status.is_some_and(has_polled)) {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    let running = match group.wait_until(first_poll, FIRST_POLL_WAIT).await? {
        Startup::Ready | Startup::TimedOut => {
            group.release();
            true
        }
        Startup::Exited(status) if status.success() => false,
        Startup::Exited(_) => {
            let output = files::read_text(&log)?.unwrap_or_default();
            return Err(Error::new(text::tail(output.trim(), 2000)).context("Ralph did not start"));
        }
    };
    Ok(Detached { running, log })
}
