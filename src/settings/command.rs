//! A command of the user's own, from their settings.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::process::Command;

use super::engines::Words;
use crate::error::{Error, Result};
use crate::sys::{process, secrets, text};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "a command is a line for the shell, or a list of a program and its arguments"
)]
pub enum UserCommand {
    Line(String),
    Words(Words),
}

impl UserCommand {
    /// Runs it to its end, with `input` on stdin.
    pub async fn run(&self, directory: &Path, input: &[u8], limit: Duration) -> Result<()> {
        let mut command = self.command();
        command.current_dir(directory);
        let output = process::capture(command, input, limit).await?;
        if output.status.success() {
            return Ok(());
        }
        let said = secrets::scrub(&String::from_utf8_lossy(&output.stderr));
        let message = format!("{} {}", output.status, text::tail(&said, 500));
        Err(Error::new(text::one_line(&message)))
    }

    fn command(&self) -> Command {
        match self {
            Self::Line(line) => process::shell(line),
            Self::Words(Words(words)) => {
                let mut command = process::command(&words[0]);
                command.args(&words[1..]);
                command
            }
        }
    }
}
