//! The tool that runs a command, in the sandbox.

use std::sync::Mutex;
use std::time::Duration;

use serde::Deserialize;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio_util::sync::CancellationToken;

use super::output::Output;
use super::{Answer, Tools};
use crate::error::{Error, Result};
use crate::sys::ids;
use crate::sys::process::Child;

const USUAL_MILLISECONDS: u64 = 600_000;

#[derive(Deserialize)]
pub struct Run {
    command: String,
    #[serde(default)]
    workdir: String,
    /// Milliseconds.
    #[serde(default)]
    timeout: u64,
}

impl Tools {
    pub(super) async fn bash(&self, call: Run, cancelled: CancellationToken) -> Result<Answer> {
        let setup = &self.setup;
        setup.permissions.require_commands(&call.command)?;
        let folder = setup.readable(&call.workdir)?;
        if !folder.is_dir() || !folder.starts_with(&setup.enclosure.root) {
            let message = format!("{} is no folder of the checkout", call.workdir);
            return Err(Error::new(message));
        }
        // One stream keeps errors in their place among the output.
        let one_stream = if cfg!(unix) { "exec 2>&1; " } else { "" };
        let script = format!("{one_stream}{}", call.command);
        let command = setup.enclosure.command(shell(), &script, &folder);
        let (child, stdout, stderr) = Child::spawn(command, None, Some(&self.mark))?;
        let output = Mutex::new(Output::default());
        let reading = async {
            tokio::join!(collect(stdout, &output), collect(stderr, &output));
            Ok(())
        };
        let limit = match call.timeout {
            0 => USUAL_MILLISECONDS,
            // Nobody means so short a time.
            seconds @ ..1000 => seconds * 1000,
            milliseconds => milliseconds,
        };
        let stop = async {
            let _ = tokio::time::timeout(Duration::from_millis(limit), cancelled.cancelled()).await;
        };
        let status = child.run(reading, stop).await?.ok();

        // Named after the command, so that the same call gives the same answer.
        let file = setup
            .outputs
            .join(format!("{}.txt", ids::digest(&call.command, 6)));
        let output = output.into_inner().expect("no holder panics");
        let printed = tokio::task::spawn_blocking(|| output.finish(file)).await??;
        let ending = match status {
            Some(status) => status.to_string(),
            None => format!("ended after {limit} ms; set a longer timeout if it needs one"),
        };
        let text = format!("{}\n({ending})", printed.trim_end());
        Ok(Answer {
            text: text.trim_start_matches('\n').into(),
            exit: Some(status.and_then(|status| status.code()).unwrap_or(-1)),
            ..Answer::default()
        })
    }
}

async fn collect(mut stream: impl AsyncRead + Unpin, output: &Mutex<Output>) {
    let mut chunk = vec![0; 64 << 10];
    while let Ok(read @ 1..) = stream.read(&mut chunk).await {
        output
            .lock()
            .expect("no holder panics")
            .push(&chunk[..read]);
    }
}

fn shell() -> &'static str {
    match which::which("bash") {
        _ if cfg!(windows) => "cmd",
        Ok(_) => "bash",
        Err(_) => "sh",
    }
}
