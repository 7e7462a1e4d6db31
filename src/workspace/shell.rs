//! Running a `setup` or `checks` command in a checkout, under a time limit and a watch for stalls.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Duration;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};
use tokio::time::{Instant, sleep, timeout};

use super::checkouts::pool::Checkout;
use crate::error::Result;
use crate::settings::Limits;
use crate::sys::mark::{Leftovers, Mark};
use crate::sys::process::{Group, SHELL};
use crate::sys::secrets;
use crate::sys::tail::Tail;

/// Only the end of a longer output is kept.
const MAX_OUTPUT_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Killed,
    TimedOut,
    Stalled,
}

pub struct Ran {
    pub ending: Ending,
    /// Stdout and stderr as they came, without secrets.
    pub output: String,
    pub took: Duration,
}

impl std::fmt::Display for Ending {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exited(code) => write!(formatter, "exit code {code}"),
            Self::Killed => formatter.write_str("killed by a signal"),
            Self::TimedOut => formatter.write_str("it ran past limits.step_minutes"),
            Self::Stalled => {
                formatter.write_str("it printed and computed nothing for limits.stall_minutes")
            }
        }
    }
}

pub async fn run(script: &str, checkout: &Checkout<'_>, limits: &Limits) -> Result<Ran> {
    let started = Instant::now();
    let leftovers = Leftovers(Mark::tethered()?);
    let mut command = checkout
        .enclosure()?
        .command(SHELL, script, &checkout.directory());
    command.stdin(Stdio::null());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    leftovers.0.put_on(&mut command);
    let mut group = Group::spawn(command)?;
    let (stdout, stderr) = (group.child.stdout().take(), group.child.stderr().take());
    let root = group.child.id().map(Pid::from_u32);

    let output = Tail::of(MAX_OUTPUT_BYTES);
    let mut reading = Box::pin(async {
        tokio::join!(
            Tail::collect(stdout, &output),
            Tail::collect(stderr, &output)
        );
    });
    let mut open = true;
    let mut stalled = std::pin::pin!(stall(root, &output, limits.stall()));
    let ending = loop {
        tokio::select! {
            status = group.child.inner_mut().wait() => break status?.code().map_or(Ending::Killed, Ending::Exited),
            () = &mut reading, if open => open = false,
            () = &mut stalled => break Ending::Stalled,
            () = tokio::time::sleep_until(started + limits.step()) => break Ending::TimedOut,
        }
    };
    // A server left in the background would hold the pipes open for ever.
    drop((group, leftovers));
    if open {
        let _ = timeout(Duration::from_secs(2), reading).await;
    }
    let output = secrets::scrub(&output.borrow_mut().text());
    Ok(Ran {
        ending,
        output,
        took: started.elapsed(),
    })
}

/// Resolves once the command has neither printed nor used the processor for `patience`.
async fn stall(root: Option<Pid>, output: &std::cell::RefCell<Tail>, patience: Duration) {
    const LOOKS: u32 = 4;
    let (mut last, mut still) = (None, 0);
    while still < LOOKS {
        sleep(patience / LOOKS).await;
        let signs = Some((output.borrow().total, processor_times(root)));
        still = if signs == last { still + 1 } else { 0 };
        last = signs;
    }
}

/// Milliseconds used by `root` and each of its descendants.
fn processor_times(root: Option<Pid>) -> BTreeMap<Pid, u64> {
    let mut system = System::new();
    let details = ProcessRefreshKind::nothing().without_tasks().with_cpu();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    let descends = |pid: Pid| {
        let line = std::iter::successors(Some(pid), |pid| system.process(*pid)?.parent());
        line.take(100).any(|ancestor| Some(ancestor) == root)
    };
    let family = system.processes().iter().filter(|(pid, _)| descends(**pid));
    family
        .map(|(pid, process)| (*pid, process.accumulated_cpu_time()))
        .collect()
}
