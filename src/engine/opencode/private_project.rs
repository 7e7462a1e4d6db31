//! The folder in which OpenCode works tasks: a project of our own making, with none of the user's code.
//!
//! OpenCode runs the plugins of whatever folder a conversation is in, and so does any window or service
//! that opens that conversation later. So no conversation is ever in a checkout. This folder has the
//! user's agents and configuration as their own project folder has them, and the plugin that brings
//! the toolbox. Tasks share it, so OpenCode loads it once, and renews a login once for them all.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Major;
use crate::engine::config::{AgentFile, BUILT_IN_AGENT, files as found, layers};
use crate::engine::{Prompt, toolbox};
use crate::error::Result;
use crate::sys::{files, frontmatter, ids, paths};

const PLUGIN: &str = include_str!("toolbox.ts");
/// As `toolbox.ts` knows it.
const PLACEHOLDER: &str = "The instructions of squad-oc go here.";
/// Every prompt of a task starts so.
const OPENING: &str = "Squad step:";
/// The toolbox and the step's instructions take the place of these.
const REPLACED_KEYS: &str =
    "instructions skills mcp references command commands permission permissions";

/// Where the private project for `prompt` belongs, below `parent`. A change to the user's files gives
/// another, so that no running step is disturbed. An MCP server serves a whole folder, so a task that
/// has one gets a folder to itself.
pub fn place(parent: &Path, project: &Path, major: Major, prompt: &Prompt) -> PathBuf {
    let sources = format!(
        "{major:?} {PLUGIN} {:?} {}",
        toolbox::definitions(),
        found::fingerprint(project)
    );
    let shared = ids::digest(sources, 12);
    match prompt.mcp[..] {
        [] => parent.join(shared),
        _ => parent.join(format!("{shared}-{}", paths::key_for(&prompt.directory))),
    }
}

/// Does nothing if it is there already.
pub fn create(folder: &Path, project: &Path, major: Major) -> Result<()> {
    if folder.exists() {
        return Ok(());
    }
    // OpenCode must never see it half made.
    let draft = folder.with_extension("draft");
    files::remove(&draft)?;
    files::create_private_dir(&draft)?;
    let inside = draft.join(found::FOLDER);
    let mut config = layers::merged(layers::of_project(project)?);
    for key in REPLACED_KEYS.split_whitespace() {
        config.as_object_mut().and_then(|keys| keys.remove(key));
    }
    write_agents(&inside, project)?;
    layers::merge(&mut config, link_plugins(&inside, project, major)?);
    layers::merge(&mut config, unattended());
    files::write_private(&draft.join("opencode.json"), config.to_string())?;
    let tools = json!(toolbox::definitions());
    files::write(&draft.join("tools.json"), tools.to_string())?;
    files::write(&inside.join("plugins/toolbox.ts"), PLUGIN)?;
    // With these two in place, version 1 does not fetch its plugin kit into the folder.
    files::create_private_dir(&inside.join("node_modules"))?;
    let lock = json!({"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}});
    files::write(&inside.join("package-lock.json"), lock.to_string())?;
    Ok(fs_err::rename(draft, folder)?)
}

/// Both versions read these keys of version 1.
fn unattended() -> Value {
    json!({
        "snapshot": false,
        "share": "disabled",
        "formatter": false,
        "lsp": false,
        // The toolbox cuts long answers itself, and deals with repetition.
        "tool_output": {"max_lines": 100_000, "max_bytes": 1 << 20},
        "permission": {"doom_loop": "allow"},
        "agent": {BUILT_IN_AGENT: {"mode": "primary", "prompt": PLACEHOLDER}},
    })
}

/// Each keeps its model and other settings. One that cannot be read fails its own steps, before they get here.
fn write_agents(inside: &Path, project: &Path) -> Result<()> {
    for folder in [found::user_folders(), found::folders(project)].concat() {
        for (name, path) in found::agents(&folder)? {
            let Ok(AgentFile { mut fields, .. }) = AgentFile::read(&path) else {
                continue;
            };
            for key in ["permission", "permissions", "tools"] {
                fields.as_object_mut().and_then(|keys| keys.remove(key));
            }
            fields["mode"] = "primary".into();
            let text = frontmatter::compose(&fields, PLACEHOLDER)?;
            files::write(&inside.join(format!("agents/{name}.md")), text)?;
        }
    }
    Ok(())
}

/// The project's own plugins may bring a provider or a login. They stay where they are, as they need
/// the files around them. Returns the configuration that loads them.
fn link_plugins(inside: &Path, project: &Path, major: Major) -> Result<Value> {
    let mut entries = Vec::new();
    for folder in found::folders(project) {
        for plugins in found::folders_of(&folder, "plugin") {
            entries.extend(fs_err::read_dir(plugins)?.flatten().map(|it| it.path()));
        }
    }
    entries.sort();
    entries.retain(|path| !path.ends_with(found::PLUGIN_FILE));
    let is_script = |path: &&PathBuf| {
        path.extension()
            .is_some_and(|end| end == "js" || end == "ts")
    };
    let scripts: Vec<_> = entries.iter().filter(is_script).collect();
    if major == Major::V1 {
        return Ok(json!({"plugin": scripts}));
    }
    // Version 2 can be pointed at a folder, but not at a file.
    for (number, script) in scripts.iter().enumerate() {
        let text = format!("export {{ default }} from {};\n", json!(script));
        files::write(&inside.join(format!("plugins/project-{number}.ts")), text)?;
    }
    let folders = entries.iter().filter(|path| path.is_dir());
    Ok(json!({"plugins": folders.map(|folder| json!({"package": folder})).collect::<Vec<_>>()}))
}

/// Tells the plugin about one turn. Once it is dropped, the conversation can call neither model nor tool.
pub struct TurnFile(PathBuf);

impl TurnFile {
    pub fn write(
        folder: &Path,
        session: &str,
        prompt: &Prompt,
        toolbox: &toolbox::Endpoint,
    ) -> Result<Self> {
        let turn = json!({
            "toolbox": toolbox,
            "instructions": prompt.instructions,
            "opening": OPENING,
            "reminder": prompt.reminder,
            "servers": prompt.mcp.iter().map(|server| &server.name).collect::<Vec<_>>(),
        });
        let path = folder.join(format!("turns/{session}.json"));
        files::write_private(&path, turn.to_string())?;
        Ok(Self(path))
    }
}

impl Drop for TurnFile {
    fn drop(&mut self) {
        // A file that cannot be removed is harmless: the toolbox that it names no longer answers.
        let _ = files::remove(&self.0);
    }
}
