//! Work that outlives the terminal. There is no daemon: a runner is started, and ends when idle.

use std::process::Stdio;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::io::AsyncReadExt;

use super::RunnerClient;
use crate::error::{Error, Result};
use crate::sys::process::{self, Group};
use crate::sys::secrets;
use crate::task::{Event, Hold, Need, NeedKind, TaskId};
use crate::ui;
use crate::workspace::requests::DISMISSED;
use crate::workspace::{RunOptions, Workspace};

/// A warm runner starts the next task seconds sooner.
const LINGER: Duration = Duration::from_secs(10 * 60);
const LOOK: Duration = Duration::from_millis(200);

/// Has `ids` worked by a process of its own. Returns once that has asked for them.
pub async fn detach(workspace: &Workspace, ids: &[TaskId], options: &RunOptions) -> Result<()> {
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

/// The other end of [`detach`], once the client has its requests.
pub async fn work_in_background<'w>(client: &'w RunnerClient<'w>) -> Result<()> {
    let started = Timestamp::now();
    ui::line("started")?;
    let outcome = client.during(async {
        client.settled().await?;
        client.withdraw()?;
        linger(client, started).await
    });
    let outcome = outcome.await;
    if let Err(error) = &outcome {
        pass_error_to_tasks(client, error)?;
    }
    outcome
}

async fn linger(client: &RunnerClient<'_>, started: Timestamp) -> Result<()> {
    let workspace = client.workspace;
    let mut busy = Instant::now();
    while client.is_runner.get() && busy.elapsed() < LINGER && workspace.state_dir.exists() {
        if !workspace.requests().under_way("")?.is_empty() {
            busy = Instant::now();
        } else if workspace.ledger.note(&DISMISSED)? > Some(started) {
            break;
        }
        tokio::time::sleep(LOOK).await;
    }
    Ok(())
}

/// Nobody sees this process's errors, so its tasks carry them.
fn pass_error_to_tasks(client: &RunnerClient<'_>, error: &Error) -> Result<()> {
    let ledger = &client.workspace.ledger;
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
    for id in client.requested.borrow().iter() {
        if ledger.get(*id)?.is_under_way() {
            ledger.record(*id, Event::Held(Hold::NeedsYou(need.clone())))?;
        }
    }
    Ok(())
}
