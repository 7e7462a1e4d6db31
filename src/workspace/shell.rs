//! Running a `setup` or `checks` command in a checkout, under a time limit and a watch for stalls.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};
use tokio::time::{Instant, sleep, timeout};

use crate::error::Result;
use crate::sandbox::SandboxSpec;
use crate::settings::Limits;
use crate::sys::mark::Mark;
use crate::sys::process::{Child, SHELL};
use crate::sys::secrets;
use crate::sys::tail::Tail;

/// Only the end of a longer output is kept.
const MAX_OUTPUT_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Ending {
    #[strum(to_string = "exit code {0}")]
    Exited(i32),
    #[strum(to_string = "killed by a signal")]
    Killed,
    #[strum(to_string = "it ran past limits.step_minutes")]
    TimedOut,
    #[strum(to_string = "it printed and computed nothing for limits.stall_minutes")]
    Stalled,
}

pub struct Ran {
    pub ending: Ending,
    /// Stdout and stderr as they came, without secrets.
    pub output: String,
    pub took: Duration,
}

pub async fn run(script: &str, spec: &SandboxSpec, folder: &Path, limits: &Limits) -> Result<Ran> {
    let started = Instant::now();
    let command = spec.command(SHELL, script, folder);
    let (child, stdout, stderr) = Child::spawn(command, None, Some(&Mark::tethered()?))?;
    let root = child.id().map(Pid::from_u32);
    let output = Tail::of(MAX_OUTPUT_BYTES);
    let reading = async {
        tokio::join!(
            Tail::collect(stdout, &output),
            Tail::collect(stderr, &output)
        );
        Ok(())
    };
    let stop = async {
        match timeout(limits.step(), stall(root, &output, limits.stall())).await {
            Ok(()) => Ending::Stalled,
            Err(_) => Ending::TimedOut,
        }
    };
    let ending = match child.run(reading, stop).await? {
        Ok(status) => status.code().map_or(Ending::Killed, Ending::Exited),
        Err(stopped) => stopped,
    };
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
        let times = tokio::task::spawn_blocking(move || processor_times(root)).await;
        let signs = Some((output.borrow().total, times.ok()));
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
