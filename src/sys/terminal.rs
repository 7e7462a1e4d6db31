//! Running another program in the user's terminal, while reading what it shows.
//!
//! The program keeps the real terminal for input and stays in our process group, so keys, Ctrl-C
//! and Ctrl-Z reach it untouched. Only its output passes through a pseudo-terminal.

use std::process::ExitStatus;

use tokio::process::Command;

use crate::error::Result;

/// Says whether a screen's text is worth keeping.
pub type Judge = Box<dyn Fn(&str) -> bool + Send>;

pub struct Ended {
    pub status: ExitStatus,
    /// The last screen that was judged worth keeping. Always `None` on Windows.
    pub screen: Option<String>,
}

#[cfg(not(unix))]
pub async fn lend(mut command: Command, _: Option<Judge>) -> Result<Ended> {
    let _ctrl_c_is_for_the_child = super::process::interrupted()?;
    Ok(Ended {
        status: command.status().await?,
        screen: None,
    })
}

#[cfg(unix)]
pub async fn lend(mut command: Command, judge: Option<Judge>) -> Result<Ended> {
    use rustix::process::{Pid, Signal, getpid, kill_process};
    use tokio::signal::unix::{SignalKind, signal};

    let _ctrl_c_is_for_the_child = signal(SignalKind::interrupt())?;
    let mut terminated = signal(SignalKind::terminate())?;
    let mut resized = signal(SignalKind::window_change())?;
    let mut suspended = signal(SignalKind::from_raw(Signal::TSTP.as_raw()))?;
    let tap = judge
        .map(|judge| tap::Tap::attach(&mut command, judge))
        .transpose()?;
    let mut child = command.spawn()?;
    // The command would hold the pseudo-terminal open.
    drop(command);
    let pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
    let status = loop {
        tokio::select! {
            status = child.wait() => break status?,
            // These fail only if the program or the terminal has just gone.
            _ = terminated.recv() => drop(pid.map(|pid| kill_process(pid, Signal::TERM))),
            _ = resized.recv() => drop(tap.as_ref().map(tap::Tap::resize)),
            _ = suspended.recv() => {
                // The program's last escape sequences restore the terminal, so they must be copied first.
                tokio::time::sleep(std::time::Duration::from_millis(100)).await;
                kill_process(getpid(), Signal::STOP)?;
            }
        }
    };
    let screen = match tap {
        Some(tap) => tap.finish().await,
        None => None,
    };
    Ok(Ended { status, screen })
}

#[cfg(unix)]
mod tap;
