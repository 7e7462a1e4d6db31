//! Registering this program's own MCP server, and a skill for it, with an agent's CLI or editor.
//!
//! The files are meant to be committed, so they name the program and hold no path.

mod claude_hooks;
mod json;
mod toml;

use std::path::Path;

use serde_json::json;

pub use claude_hooks::has_claude_hooks;

use crate::error::{Error, Result};
use crate::scaffold;
use crate::share::Plan;
use crate::sys::document::Document;
use crate::team::Project;

const SERVER: &str = "squad";
const PROGRAM: &str = "squad-oc";
const ARGUMENTS: [&str; 2] = ["mcp", "serve"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Client {
    Opencode,
    Claude,
    Codex,
    Cursor,
    Gemini,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Install,
    Undo,
}

pub fn install(project: &Project, client: Client, direction: Direction) -> Result<Plan> {
    let (folder, file, next) = match client {
        Client::Opencode => return in_opencode(project, direction),
        Client::Claude => (
            ".claude",
            ".mcp.json",
            "Claude Code asks once whether to use the server",
        ),
        Client::Codex => (
            ".codex",
            ".codex/config.toml",
            "Codex reads this only in a project that you trust",
        ),
        Client::Cursor => (
            ".cursor",
            ".cursor/mcp.json",
            "turn the server on in Cursor's MCP settings",
        ),
        Client::Gemini => (
            ".gemini",
            ".gemini/settings.json",
            "Gemini CLI reads this only in a folder that you trust",
        ),
    };
    let mut plan = Plan::begin(project)?;
    let root = &project.root;
    edit(&mut plan, root, file, |text| match client {
        Client::Codex => toml::register(text, direction),
        // This client may start a server outside the project's folder.
        Client::Cursor => {
            let arguments = [["-C", "${workspaceFolder}"], ARGUMENTS].concat();
            let server = json!({ "type": "stdio", "command": PROGRAM, "args": arguments });
            json::register(text, &server, direction)
        }
        _ => {
            let server = json!({ "command": PROGRAM, "args": ARGUMENTS });
            json::register(text, &server, direction)
        }
    })?;
    if client == Client::Claude {
        edit(&mut plan, root, claude_hooks::FILE, |text| {
            claude_hooks::set(text, direction)
        })?;
    }
    let (path, skill) = scaffold::tools_skill(folder)?;
    let present = plan.changes.read(root, &path)?;
    let is_ours = present.is_some_and(|bytes| scaffold::normalized(&bytes) == skill);
    if !is_ours {
        plan.save(root, &path, None)?;
    }
    match direction {
        Direction::Install if is_ours => {}
        Direction::Install => plan.changes.write(root, &path, skill)?,
        Direction::Undo => plan.changes.remove(root, &path)?,
    }
    if direction == Direction::Install && !plan.changes.is_empty() {
        plan.note(next);
    }
    Ok(plan)
}

/// OpenCode's files are among the generated ones, which `upgrade` keeps up to date.
fn in_opencode(project: &Project, direction: Direction) -> Result<Plan> {
    let outcome = match direction {
        Direction::Install => scaffold::connect(project),
        Direction::Undo => scaffold::disconnect(project),
    }?;
    outcome.require_no_conflict()?;
    let mut plan = Plan::of(project, outcome.changes);
    plan.notes = outcome.notes;
    Ok(plan)
}

/// Keeps the file's encoding and line endings. One that `change` leaves empty is removed.
fn edit(
    plan: &mut Plan,
    root: &Path,
    name: &str,
    change: impl FnOnce(&str) -> Result<String>,
) -> Result<()> {
    let bytes = plan.changes.read(root, name)?.unwrap_or_default();
    let mut document = Document::parse(&bytes, name.as_ref())?;
    let before = document.normalized();
    let after = change(&before).map_err(|mut error| {
        let hint = "correct that file; nothing was changed";
        error.hint.get_or_insert(hint.into());
        error.context(format!("cannot change {name}"))
    })?;
    if after == before {
        Ok(())
    } else if after.trim().is_empty() {
        plan.changes.remove(root, name)
    } else {
        document.set_normalized(&after);
        plan.changes.write(root, name, document.to_bytes())
    }
}

/// Whether a server under our name, with this `command`, is ours. The user may have adjusted it.
fn is_ours(command: Option<&str>) -> bool {
    command.is_some_and(|command| Path::new(command).file_stem() == Some(PROGRAM.as_ref()))
}

fn name_is_taken() -> Error {
    Error::new(format!("another server is called `{SERVER}` there")).hint("rename that one")
}
