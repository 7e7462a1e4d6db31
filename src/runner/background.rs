//! Work that outlives the terminal. There is no daemon: a runner is started, and ends when idle.

use std::process::Stdio;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::io::AsyncReadExt;

use super::RunnerClient;
use super::step_error::hold_for;
use crate::error::{Error, Result};
use crate::sys::process::{self, Group};
use crate::sys::secrets;
use crate::task::{Event, TaskId};
use crate::ui;

use crate::workspace::{RunOptions, Workspace};

/// How long an idle runner stays, as it starts the next task seconds sooner than a new one.
const LINGER: Duration = Duration::from_secs(10 * 60);
const POLL: Duration = Duration::from_millis(200);

/// Starts a background process to work `ids`. Returns once that process has requested them.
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

/// What the process that [`detach`] starts does, once it has requested its tasks.
pub async fn work_in_background<'w>(client: &'w RunnerClient<'w>) -> Result<()> {
    let started = Timestamp::now();
    ui::line("started")?;
    tracing::info!(tasks = ?client.requested.borrow(), "the background runner starts");
    let outcome = client.during(async {
        client.settled().await?;
        client.withdraw()?;
        linger(client, started).await
    });
    let outcome = outcome.await;
    tracing::info!("the background runner ends");
    if let Err(error) = &outcome {
        tracing::warn!("{}", secrets::scrub(&error.to_string()));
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
        } else if workspace.requests().is_dismissed_since(started)? {
            break;
        }
        tokio::time::sleep(POLL).await;
    }
    Ok(())
}

/// This process has no terminal, so its tasks show the user its error.
fn pass_error_to_tasks(client: &RunnerClient<'_>, error: &Error) -> Result<()> {
    let ledger = &client.workspace.ledger;
    let hold = hold_for(error.clone().context("the background run stopped"));
    for id in client.requested.borrow().iter() {
        if ledger.get(*id)?.is_under_way() {
            ledger.record(*id, Event::Held(hold.clone()))?;
        }
    }
    Ok(())
}
