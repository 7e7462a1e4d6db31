//! Putting `guard.ts` and the sandbox into the task server, and telling them about each turn.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::process::Command;

use super::agents::BUILT_IN;
use super::wire::Agent;
use crate::engine::{Failure, FailureKind, McpServer};
use crate::error::{Context, Error, Result};
use crate::sys::files;
use crate::sys::mark::{Leftovers, Mark};
use crate::sys::sandbox::Enclosure;

/// The hidden command that runs [`enter`].
pub const ENTER: &str = "enter-sandbox";
const PROOF: &str = "Guarded by squad-oc";
const ORDERS: &str = "orders";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Order {
    enclosure: Enclosure,
    shell_variables: BTreeMap<String, String>,
    servers: Vec<String>,
}

/// Lets one conversation use its tools. Dropping it ends what its commands left running.
pub struct Permit {
    order: PathBuf,
    _leftovers: Leftovers,
}

/// Writes the plugin into the server's `folder`, and returns the configuration that loads it.
pub fn install(folder: &Path, sandboxed: bool, server: &mut Command) -> Result<Value> {
    let plugin = folder.join("guard.ts");
    files::write(&plugin, include_str!("guard.ts"))?;
    // The model is told the shell's name.
    let shell = sandboxed.then(|| folder.join("bash"));
    if let Some(shell) = &shell {
        let script = format!(
            "#!/bin/sh\nexec \"$SQUAD_OC_PROGRAM\" {ENTER} -- \"$SQUAD_OC_ORDER\" \"$2\"\n"
        );
        files::write(shell, script)?;
        #[cfg(unix)]
        fs_err::set_permissions(shell, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        server.env("SQUAD_OC_PROGRAM", crate::sys::process::own_program()?);
    }
    let options =
        json!({"orders": folder.join(ORDERS), "shell": shell, "witness": BUILT_IN, "proof": PROOF});
    // OpenCode's own check guesses at the paths in a command, which the sandbox makes needless.
    let outside = if sandboxed { "allow" } else { "deny" };
    Ok(json!({"plugin": [[plugin, options]], "permission": {"external_directory": outside}}))
}

/// OpenCode goes on without a plugin that it cannot load.
pub fn require_loaded(agents: &[Agent]) -> Result<(), Failure> {
    if agents
        .iter()
        .any(|agent| agent.name == BUILT_IN && agent.description.as_deref() == Some(PROOF))
    {
        return Ok(());
    }
    let error =
        Error::new("OpenCode did not load the plugin that keeps agents inside their checkout");
    let hint = "unset OPENCODE_PURE if it is set, and use OpenCode 1.19 or later";
    Err(Failure::new(FailureKind::Setup, error.hint(hint)))
}

impl Permit {
    pub fn issue(
        folder: &Path,
        conversation: &str,
        enclosure: &Enclosure,
        servers: &[McpServer],
    ) -> Result<Self> {
        let mark = Mark::random();
        let mut shell_variables = enclosure.variables.clone();
        // A plugin can blank a variable but not remove it.
        shell_variables.insert(super::client::PASSWORD_VARIABLE.into(), String::new());
        shell_variables.insert(mark.name(), "1".into());
        let enclosure = enclosure.clone();
        let order = folder.join(ORDERS).join(format!("{conversation}.json"));
        files::write_private(
            &order,
            serde_json::to_vec(&Order {
                enclosure,
                shell_variables,
                servers: servers.iter().map(|server| server.name.clone()).collect(),
            })?,
        )?;
        Ok(Self {
            order,
            _leftovers: Leftovers(mark),
        })
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        // If it stays, it goes with the server's folder.
        let _ = files::remove(&self.order);
    }
}

/// Becomes a shell that runs `script` as the file `order` says. Returns only if it cannot.
pub fn enter(order: &Path, script: &str) -> Result<()> {
    let order: Order = serde_json::from_slice(&fs_err::read(order)?)?;
    let shell = if which::which("bash").is_ok() {
        "bash"
    } else {
        "sh"
    };
    let mut command = order
        .enclosure
        .command(shell, script, &std::env::current_dir()?);
    #[cfg(unix)]
    let error = std::os::unix::process::CommandExt::exec(command.as_std_mut());
    #[cfg(windows)]
    let error = std::io::Error::other(format!(
        "{:?} cannot replace this process",
        command.as_std_mut().get_program()
    ));
    Err(error).context(|| "cannot enter the sandbox")
}
