//! Verifying that a host really calls the hook. Both hosts silently ignore a broken hook.

use std::path::Path;
use std::time::Duration;

use tokio::process::Command;

use super::event::Host;
use crate::engine::opencode::{Major, PLUGIN_FILE, Program, project_plugin_failure};
use crate::error::{Error, Result};
use crate::sys::{files, process};

/// Names a folder in which the hook leaves [`RECEIPT`].
const VARIABLE: &str = "SQUAD_OC_HOOK_PROOF";
const RECEIPT: &str = "answered";
const PATIENCE: Duration = Duration::from_secs(90);
/// With nothing on stdin, this starts a conversation and ends it before any prompt.
const CLAUDE_FLAGS: &str = "--print --input-format=stream-json --output-format=stream-json --verbose \
    --strict-mcp-config --no-session-persistence";
const CHECK_PATH: &str = "this squad-oc is the first on PATH";
const RESTORE: &str = "to restore the plugin, delete it and run `squad-oc mcp install opencode`";

pub fn acknowledge() -> Result<()> {
    match std::env::var_os(VARIABLE) {
        Some(folder) => files::write(&Path::new(&folder).join(RECEIPT), ""),
        None => Ok(()),
    }
}

/// An error if the project's plugin is of a shape that this OpenCode does not load.
pub async fn require_current_plugin(opencode: &Path, project: &Path) -> Result<()> {
    let plugin = files::read_text(&project.join(PLUGIN_FILE))?.unwrap_or_default();
    if !plugin.contains("export const SquadOc") {
        return Ok(());
    }
    // `doctor` reports separately an OpenCode that does not start.
    match Program::recall(opencode.into()).await {
        Ok(Program { major: Major::V2, version, .. }) => Err(Error::new(format!(
            "{PLUGIN_FILE} was written for OpenCode 1, and OpenCode {version} does not load it, \
             so its windows have neither the team's tools nor the hook"
        ))
        .hint("run `squad-oc upgrade`; if you have edited the plugin, add `--force`, which saves your copy")),
        _ => Ok(()),
    }
}

/// Starts the host's `program` in the project, with no call of a model.
pub async fn prove(host: Host, program: &Path, project: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let in_project = |command: &mut Command| {
        command.current_dir(project).env("PWD", project);
        // OpenCode would first wait for npm, though the plugin needs no package.
        command.env("npm_config_offline", "true");
        command.env(VARIABLE, folder.path());
    };
    let run = async |mut command: Command, arguments: &str| {
        in_project(&mut command);
        command.args(arguments.split_whitespace());
        process::capture(command, b"", PATIENCE).await
    };
    let mut failure = None;
    let causes = match host {
        Host::Claude => {
            run(Command::new(program), CLAUDE_FLAGS).await?;
            format!(
                "see that no settings file of Claude Code has `disableAllHooks`, and that {CHECK_PATH}"
            )
        }
        Host::Opencode => {
            let program = Program::examine(program.into()).await?;
            match program.major {
                Major::V1 => {
                    run(program.command_with_database()?, "debug config").await?;
                    format!(
                        "unset OPENCODE_PURE, see that `opencode debug config` runs, and that {CHECK_PATH}; {RESTORE}"
                    )
                }
                Major::V2 => {
                    failure = project_plugin_failure(&program, project, in_project).await?;
                    format!(
                        "unset OPENCODE_DISABLE_PROJECT_CONFIG, see that `plugins` in opencode.json does not turn \
                         `squad-oc` off, and that {CHECK_PATH}; {RESTORE}"
                    )
                }
            }
        }
    };
    let error = Error::new("it started and got no answer from the hook, so nothing is enforced");
    match failure {
        Some(cause) => {
            Err(Error::new(format!("{error}: {PLUGIN_FILE} failed to load: {cause}")).hint(RESTORE))
        }
        None if folder.path().join(RECEIPT).exists() => Ok(()),
        None => Err(error.hint(causes)),
    }
}
