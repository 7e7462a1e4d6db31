//! Work that outlives the terminal. There is no daemon: a runner is started, and ends when idle.

use std::process::Stdio;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::io::AsyncReadExt;

use super::{Crew, Options, Workspace};
use crate::error::{Error, Result};
use crate::sys::process::{self, Group};
use crate::sys::secrets;
use crate::task::{Event, Hold, Need, NeedKind, TaskId};
use crate::ui;

/// A warm runner starts the next task seconds sooner.
const LINGER: Duration = Duration::from_secs(10 * 60);
const LOOK: Duration = Duration::from_millis(200);
const DISMISSED: &str = "runner/dismissed";

/// Has `ids` worked by a process of its own. Returns once that has asked for them.
pub async fn detach(workspace: &Workspace, ids: &[TaskId], options: &Options) -> Result<()> {
    let mut command = process::ourselves()?;
    command
        .current_dir(&workspace.project.root)
        .args(["task", "run", "--in-background"]);
    command.args(ids.iter().map(ToString::to_string));
    command.args(options.jobs.map(|jobs| format!("--jobs={jobs}")));
    command.args(options.no_sandbox.then_some("--no-sandbox"));
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut group = Group::spawn(command)?;
    let mut stdout = group.child.stdout().take().expect("stdout is piped");
    match tokio::time::timeout(Duration::from_secs(60), stdout.read_u8()).await {
        Ok(Ok(_)) => {
            group.release();
            Ok(())
        }
        _ => Err(Error::new("the background runner did not start")
            .hint("`squad-oc task run` shows the cause")),
    }
}

/// The other end of [`detach`], once the crew has its requests.
pub async fn work_in_background<'w>(crew: &'w Crew<'w>) -> Result<()> {
    let started = Timestamp::now();
    ui::line("started")?;
    let outcome = crew.during(async {
        crew.settled().await?;
        crew.withdraw()?;
        linger(crew, started).await
    });
    let outcome = outcome.await;
    if let Err(error) = &outcome {
        leave_word(crew, error)?;
    }
    outcome
}

async fn linger(crew: &Crew<'_>, started: Timestamp) -> Result<()> {
    let workspace = crew.workspace;
    let mut busy = Instant::now();
    while crew.is_runner.get() && busy.elapsed() < LINGER && workspace.state_dir.exists() {
        if !workspace.under_way("")?.is_empty() {
            busy = Instant::now();
        } else if workspace.ledger.store.note(DISMISSED)? > Some(started) {
            break;
        }
        tokio::time::sleep(LOOK).await;
    }
    Ok(())
}

/// Nobody sees this process's errors, so its tasks carry them.
fn leave_word(crew: &Crew<'_>, error: &Error) -> Result<()> {
    let ledger = &crew.workspace.ledger;
    let mut error = error.clone();
    let way_out = error
        .hint
        .take()
        .unwrap_or_else(|| "remove the cause".into());
    let need = Need::new(
        NeedKind::Other,
        secrets::scrub(&format!("the background run stopped: {error}")),
        way_out,
    );
    for id in crew.requested.borrow().iter() {
        if ledger.get(*id)?.is_under_way() {
            ledger.record(*id, Event::Held(Hold::NeedsYou(need.clone())))?;
        }
    }
    Ok(())
}

impl Workspace {
    /// Tells a background runner not to wait for more work.
    pub fn dismiss_idle_runner(&self) -> Result<()> {
        self.ledger.store.set_note(DISMISSED, &Timestamp::now())
    }
}
