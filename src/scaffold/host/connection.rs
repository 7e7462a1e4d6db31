//! The plugin and the skill that give OpenCode our MCP server and the delegation hook.
//!
//! The plugin registers the server, so `opencode.json` stays the user's own, and a machine without
//! this program shows no failed server.

use super::wanted::{self, File};
use super::{Scope, sync};
use crate::engine::opencode::PLUGIN_FILE;
use crate::error::Result;
use crate::scaffold::draft::{Draft, Outcome};
use crate::team::Project;

const PLUGIN: &str = include_str!("../../../templates/opencode/plugin.ts");

/// Whether these bytes are this release's plugin, unchanged.
pub fn is_our_plugin(bytes: &[u8]) -> bool {
    String::from_utf8_lossy(bytes).lines().eq(PLUGIN.lines())
}

/// The skill about the server's tools, for a client that keeps its files in `folder`.
pub fn tools_skill(folder: &str) -> Result<File> {
    let description = "Use to hand work to this project's squad through its MCP tools, or to join it as a window and take a task";
    wanted::skill(folder, "squad-tools", description)
}

fn files() -> Result<[File; 2]> {
    let plugin = (PLUGIN_FILE.to_owned(), PLUGIN.replace("\r\n", "\n"));
    Ok([plugin, tools_skill(".opencode")?])
}

/// Those that the user has not taken out.
pub fn kept(draft: &Draft) -> Result<Vec<File>> {
    let is_kept = |(name, _): &File| draft.record.files.get(name) != Some(&None);
    Ok(files()?.into_iter().filter(is_kept).collect())
}

pub fn connect(project: &Project) -> Result<Outcome> {
    let mut draft = Draft::begin(project)?;
    for (name, _) in files()? {
        if draft.record.files.get(&name) == Some(&None) {
            draft.record.files.remove(&name);
        }
    }
    let team = draft.team()?;
    draft.finish(&team, Scope::Connection)
}

/// The record then calls both files the user's own, so that `init` and `upgrade` leave them out.
pub fn disconnect(project: &Project) -> Result<Outcome> {
    let mut draft = Draft::begin(project)?;
    for (name, new) in files()? {
        let generated = draft.record.files.insert(name.clone(), None).flatten();
        let present = draft.outcome.changes.read(&project.root, &name)?;
        if present.is_some_and(|bytes| sync::normalized(&bytes) != generated.unwrap_or(new)) {
            sync::back_up(&mut draft, &name)?;
        }
        draft.outcome.changes.remove(&project.root, &name)?;
    }
    draft.record.stage(project, &mut draft.outcome.changes)?;
    Ok(draft.outcome)
}
