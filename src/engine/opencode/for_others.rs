//! What other engines take from a project's OpenCode files: its agents, instructions and MCP servers.

use std::path::Path;

use serde_json::{Value, json};

use super::agents::{BUILT_IN, Definition};
use super::{private_config, project_files};
use crate::engine::{Failure, FailureKind, McpServer, Transport, toolbox};
use crate::error::{Context, Error, Result};
use crate::sys::{files, secrets};

pub struct Persona {
    /// The agent's prompt, then the project's instructions.
    pub system: String,
    pub may_edit: bool,
    pub may_run: bool,
}

pub fn persona(project: &Path, agent: Option<&str>) -> Result<Persona, Failure> {
    let name = agent.unwrap_or(BUILT_IN);
    let definition = Definition::read(project, name).map_err(Failure::of_setup)?;
    let definition = definition.ok_or_else(|| {
        let error = Error::new(format!("the project has no agent `{name}`"));
        Failure::new(FailureKind::UnknownAgent, error)
    })?;
    let rules = definition.rules();
    // Only a rule for a whole tool can be kept, and nobody is there to be asked.
    let allows = |tool| {
        let mut rules = rules.iter();
        let rule = rules.rfind(|rule| rule.is_about(tool) && rule.pattern == "*");
        rule.is_none_or(|rule| rule.action == "allow")
    };
    let mut system = definition.prompt;
    for path in private_config::instructions(project) {
        let text = files::read_text(&path).map_err(Failure::of_setup)?;
        system.extend(text.map(|text| format!("\n\n{}", text.trim())));
    }
    Ok(Persona {
        system,
        may_edit: allows("edit"),
        may_run: allows("bash"),
    })
}

/// The server of that name in the user's or the project's OpenCode configuration.
pub fn mcp_server(project: &Path, name: &str) -> Result<McpServer> {
    let own = private_config::user_folder().into_iter();
    let own = own.flat_map(|folder| ["opencode.json", "opencode.jsonc"].map(|it| folder.join(it)));
    let mut config = json!({});
    for path in own.chain(project_files::configs(project)) {
        private_config::merge(&mut config, private_config::read(&path, project)?);
    }
    let Some(mut given) = config["mcp"].get(name).cloned() else {
        return Err(Error::usage(format!("there is no MCP server `{name}`"))
            .hint("define it under `mcp` in opencode.json; `squad-oc mcp list` shows the team's"));
    };
    let unusable = || format!("cannot use the MCP server `{name}`");
    fill_in(&mut given).context(unusable)?;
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
        let is_ours = |word: &String| {
            Path::new(word)
                .file_stem()
                .is_some_and(|it| it == "squad-oc")
        };
        if command.is_empty() {
            return Err(Error::new("it has no command").context(unusable()));
        } else if is_ours(&command[0]) {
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

/// Replaces each `{env:NAME}` and `{file:PATH}`.
fn fill_in(value: &mut Value) -> Result<()> {
    match value {
        Value::String(text) => {
            let references = regex::regex!(r"\{(env|file):([^}]*)\}");
            for found in references.captures_iter(&text.clone()) {
                let filling = match &found[1] {
                    "env" => std::env::var(&found[2]).unwrap_or_default(),
                    _ => secret_in(&found[2])?,
                };
                *text = text.replace(&found[0], &filling);
            }
            Ok(())
        }
        Value::Array(items) => items.iter_mut().try_for_each(fill_in),
        Value::Object(fields) => fields.values_mut().try_for_each(fill_in),
        _ => Ok(()),
    }
}

fn secret_in(file: &str) -> Result<String> {
    let path = match file.strip_prefix("~/") {
        Some(rest) => etcetera::home_dir()?.join(rest),
        None => file.into(),
    };
    let secret = fs_err::read_to_string(path)?.trim().to_owned();
    secrets::register(&secret);
    Ok(secret)
}
