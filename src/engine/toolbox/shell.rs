//! The tool that runs a command, in the sandbox.

use std::process::Stdio;
use std::time::Duration;

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use tokio::time::timeout;

use super::{MAX_ANSWER_BYTES, Order};
use crate::error::Result;
use crate::sys::mark::{Leftovers, Mark};
use crate::sys::process::Group;
use crate::sys::tail::{self, Tail};

#[derive(Deserialize, JsonSchema)]
pub struct Run {
    command: String,
    /// Milliseconds after which it is ended.
    #[serde(default = "usual_timeout")]
    timeout: u32,
}

fn usual_timeout() -> u32 {
    600_000
}

impl Run {
    pub async fn on(self, order: &Order) -> Result<String> {
        let mut command = order
            .enclosure
            .command(shell(), &self.command, &order.directory);
        command.stdin(Stdio::null());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let leftovers = Leftovers(Mark::random());
        leftovers.0.put_on(&mut command);
        let mut group = Group::spawn(command)?;
        let (stdout, stderr) = (group.child.stdout().take(), group.child.stderr().take());
        let output = Tail::of(MAX_ANSWER_BYTES);
        let limit = Duration::from_millis(self.timeout.into());
        let reading = async {
            tokio::join!(
                Tail::collect(stdout, &output),
                Tail::collect(stderr, &output)
            )
        };
        let status = tail::while_reading(reading, async move {
            let status = timeout(limit, group.child.inner_mut().wait()).await;
            drop((group, leftovers));
            status
        })
        .await;
        let ending = match status {
            Ok(status) => status?.to_string(),
            Err(_) => format!(
                "ended after {} ms; set a longer timeout if it needs one",
                self.timeout
            ),
        };
        let output = &mut *output.borrow_mut();
        let cut = if output.total > MAX_ANSWER_BYTES {
            "(only the end of the output)\n"
        } else {
            ""
        };
        Ok(format!("{cut}{}\n({ending})", output.text()))
    }
}

fn shell() -> &'static str {
    match which::which("bash") {
        _ if cfg!(windows) => "cmd",
        Ok(_) => "bash",
        Err(_) => "sh",
    }
}
