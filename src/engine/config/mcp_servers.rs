//! The MCP servers that a task may ask for, from the user's and the project's configuration.

use std::path::Path;

use super::layers;
use crate::engine::{McpServer, Transport, toolbox};
use crate::error::{Context, Error, Result};
use crate::sys::secrets;

pub fn mcp_server(project: &Path, name: &str) -> Result<McpServer> {
    let config = layers::merged(layers::all(project)?);
    // Version 2's own form has them one level down.
    let found = config["mcp"]["servers"]
        .get(name)
        .or(config["mcp"].get(name));
    let Some(mut given) = found.cloned() else {
        return Err(Error::usage(format!("there is no MCP server `{name}`"))
            .hint("define it under `mcp` in opencode.json; `squad-oc mcp list` shows the team's"));
    };
    let unusable = || format!("cannot use the MCP server `{name}`");
    layers::fill_in(&mut given, secrets::register).context(unusable)?;
    let mut transport = serde_json::from_value(given).context(unusable)?;
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
    if name == toolbox::NAME || !name.chars().all(is_plain) {
        let hint = format!(
            "rename it, with letters, digits, - and _, and not as `{}`",
            toolbox::NAME
        );
        return Err(Error::usage(unusable()).hint(hint));
    }
    if let Transport::Local {
        command,
        cwd,
        environment,
    } = &mut transport
    {
        if command.is_empty() {
            return Err(Error::new("it has no command").context(unusable()));
        } else if Path::new(&command[0]).file_stem() == Some("squad-oc".as_ref()) {
            return Err(
                Error::usage("it would let a worker merge its own work").context(unusable())
            );
        }
        *cwd = project.join(&cwd);
        // Behind a wrapper our server is not recognised here, but then it refuses to start.
        environment.insert(crate::sys::mark::WORKER.into(), "1".into());
    }
    let name = name.into();
    Ok(McpServer { name, transport })
}
