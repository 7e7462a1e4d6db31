//! The folder that a vendor's program is started in.
//!
//! Each takes hooks, MCP servers and variables from the files of its working directory, and runs them
//! outside any sandbox. So it never starts in a checkout, where a task's branch could supply those.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;
use tokio::process::Command;

use crate::engine::opencode::for_others::{self, Persona};
use crate::engine::toolbox::{self, Order};
use crate::engine::{Access, Failure, McpServer, Prompt, Transport};
use crate::error::Result;
use crate::sys::mark::Mark;
use crate::sys::sandbox::WITHHELD;
use crate::sys::{files, paths, process};
use crate::templates;

pub struct Desk {
    /// The same for every prompt in one checkout, as a conversation is bound to it.
    pub folder: PathBuf,
    /// The file with the system prompt.
    pub system: PathBuf,
    /// The toolbox, if the prompt has any tool, and those that the task asked for.
    pub servers: Vec<McpServer>,
    /// For the program and all that it starts.
    pub mark: Mark,
}

impl Desk {
    pub fn arrange(desks: &Path, project: &Path, prompt: &Prompt) -> Result<Self, Failure> {
        let persona = for_others::persona(project, prompt.agent.as_deref())?;
        let folder = desks.join(paths::key_for(&prompt.directory));
        Self::furnish(folder, &persona, prompt).map_err(Failure::of_setup)
    }

    fn furnish(folder: PathBuf, persona: &Persona, prompt: &Prompt) -> Result<Self> {
        files::create_private_dir(&folder)?;
        let (directory, tools) = (&prompt.directory, tools(persona, prompt));
        let context = json!({"persona": persona.system, "directory": directory, "tools": tools, "server": toolbox::NAME});
        let system = folder.join("system.md");
        fs_err::write(&system, templates::render("engines/tools.md", context)?)?;
        let mut servers = prompt.mcp.clone();
        if let Some(enclosure) = prompt.enclosure.clone().filter(|_| !tools.is_empty()) {
            let (order, directory) = (folder.join("order.json"), directory.clone());
            fs_err::write(
                &order,
                serde_json::to_vec(&Order {
                    enclosure,
                    directory,
                    tools,
                })?,
            )?;
            let command = [process::own_program()?, toolbox::SERVE.into(), order];
            servers.push(McpServer {
                name: toolbox::NAME.into(),
                transport: Transport::Local {
                    command: command.map(|word| word.display().to_string()).into(),
                    environment: BTreeMap::new(),
                    cwd: folder.clone(),
                },
            });
        }
        Ok(Self {
            folder,
            system,
            servers,
            mark: Mark::tethered()?,
        })
    }

    /// The variables that must pass through the program to `server`. The toolbox needs all of ours,
    /// as the sandbox picks its own from them.
    pub fn variables_for(&self, server: &McpServer) -> Vec<String> {
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let is_plain = |name: &str| {
            name.chars()
                .all(|it| it.is_ascii_alphanumeric() || it == '_')
        };
        let names = names.filter(|name| {
            server.name == toolbox::NAME && is_plain(name) && !WITHHELD.contains(&name.as_str())
        });
        names.chain([self.mark.name()]).collect()
    }
}

fn tools(persona: &Persona, prompt: &Prompt) -> Vec<String> {
    let works = matches!(prompt.access, Access::Work | Access::AsConfigured);
    let groups = [
        (&toolbox::READING[..], prompt.access != Access::NoTools),
        (&toolbox::EDITING, works && persona.may_edit),
        (&toolbox::RUNNING, works && persona.may_run),
    ];
    let granted = groups.into_iter().filter(|(_, granted)| *granted);
    granted
        .flat_map(|(tools, _)| tools)
        .map(ToString::to_string)
        .collect()
}

/// Moves each value into a variable of `command`, and gives what `refer` makes of that variable's
/// name. So no secret is in a file or an argument.
pub fn by_variable(
    values: &BTreeMap<String, String>,
    command: &mut Command,
    refer: fn(&str) -> String,
) -> BTreeMap<String, String> {
    let mut hide = |(key, value): (&String, &String)| {
        let variable = format!("SQUAD_OC_MCP_{}", command.as_std().get_envs().len());
        command.env(&variable, value);
        (key.clone(), refer(&variable))
    };
    values.iter().map(&mut hide).collect()
}

pub fn in_braces(variable: &str) -> String {
    format!("${{{variable}}}")
}
