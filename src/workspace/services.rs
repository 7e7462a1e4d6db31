//! The user's `services`: started outside the sandbox, from the user's own checkout.

use std::future::pending;
use std::process::Stdio;

use super::Workspace;
use crate::error::{Error, Result};
use crate::sandbox::SandboxSpec;
use crate::sys::mark::{Leftovers, Mark};
use crate::sys::process::{Group, SHELL, Startup};
use crate::sys::{files, secrets, text};

/// Runs each command to its end. What they leave in the background lasts as long as the result.
pub async fn start(workspace: &Workspace) -> Result<Option<Leftovers>> {
    let scripts = &workspace.settings.sandbox.services;
    if scripts.is_empty() {
        return Ok(None);
    }
    let root = &workspace.project.root;
    let log = workspace.state_dir.join("logs/services.log");
    let leftovers = Leftovers(Mark::tethered()?);
    files::write_private(&log, "")?;
    for script in scripts {
        let mut command = SandboxSpec::open(root.clone()).command(SHELL, script, root);
        leftovers.0.put_on(command.stdin(Stdio::null()));
        let mut group = Group::spawn_logged(command, &log)?;
        let limit = workspace.settings.limits.stall();
        let problem = match group.wait_until(pending::<()>(), limit).await? {
            Startup::Exited(status) if status.success() => {
                group.release();
                continue;
            }
            Startup::Exited(status) => format!("failed with {status}"),
            _ => "did not return within limits.stall_minutes".into(),
        };
        let said = secrets::scrub(&files::read_text(&log)?.unwrap_or_default());
        let hint = "correct `services` in ~/.squad-oc/settings.toml; each command must return once its service is ready";
        return Err(Error::new(text::tail(said.trim(), 1000))
            .context(format!("the service `{script}` {problem}"))
            .hint(hint));
    }
    Ok(Some(leftovers))
}
