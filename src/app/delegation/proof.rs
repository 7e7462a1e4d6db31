//! Seeing that a host really calls the hook. Both carry on in silence without one that is broken.

use std::path::Path;
use std::time::Duration;

use tokio::process::Command;

use super::Host;
use crate::error::{Error, Result};
use crate::sys::{files, process};

/// Names a folder in which the hook leaves [`RECEIPT`].
const VARIABLE: &str = "SQUAD_OC_HOOK_PROOF";
const RECEIPT: &str = "answered";
/// With nothing on stdin, this starts a conversation and ends it before any prompt.
const CLAUDE_FLAGS: &str = "--print --input-format=stream-json --output-format=stream-json --verbose \
    --strict-mcp-config --no-session-persistence";

pub fn acknowledge() -> Result<()> {
    match std::env::var_os(VARIABLE) {
        Some(folder) => files::write(&Path::new(&folder).join(RECEIPT), ""),
        None => Ok(()),
    }
}

/// Starts the host's `program` in the project, with no call of a model.
pub async fn prove(host: Host, program: &Path, project: &Path) -> Result<()> {
    let (arguments, causes) = match host {
        Host::Opencode => (
            "debug config",
            "unset OPENCODE_PURE, see that `opencode debug config` runs, and that this squad-oc is the first on PATH; \
             to restore the plugin, delete it and run `squad-oc mcp install opencode`",
        ),
        Host::Claude => (
            CLAUDE_FLAGS,
            "see that no settings file of Claude Code has `disableAllHooks`, and that this squad-oc is the first on PATH",
        ),
    };
    let folder = tempfile::tempdir()?;
    let mut command = Command::new(program);
    command.args(arguments.split_whitespace());
    command.current_dir(project).env("PWD", project);
    // OpenCode would first wait for npm, though the plugin needs no package.
    command.env("npm_config_offline", "true");
    command.env(VARIABLE, folder.path());
    process::capture(command, b"", Duration::from_secs(90)).await?;
    if folder.path().join(RECEIPT).exists() {
        return Ok(());
    }
    Err(
        Error::new("it started and got no answer from the hook, so nothing is enforced")
            .hint(causes),
    )
}
