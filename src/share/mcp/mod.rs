//! MCP servers that a team shares in `mcp-config.json`, and their copies in OpenCode's config.

mod install;
mod layout;
mod server;

use std::collections::BTreeMap;

use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::{Map, Value};

pub use install::{Client, Direction, has_claude_hooks, install};

use super::jsonc::{JSONC, parse};
use super::places::MCP;
use super::plan::Plan;
use crate::error::{Context, Error, Result};
use crate::sys::document::Document;
use crate::sys::files;
use crate::team::Project;
use crate::templates;
use layout::Layout;

const SCHEMA: &str = "https://opencode.ai/config.json";
/// Where the dialects keep their servers. A later one wins.
const SECTIONS: [&str; 3] = ["servers", "mcp", "mcpServers"];

#[derive(Debug, serde::Serialize)]
pub struct Server {
    pub name: String,
    /// `org` for the team's file, `pack` for the one in the project's root.
    pub source: &'static str,
    pub enabled: bool,
    /// Whether OpenCode's config has it just like this.
    pub applied: bool,
    /// In OpenCode's dialect, and its flat layout.
    pub config: Value,
}

fn load(project: &Project, path: &std::path::Path) -> Result<Map<String, Value>> {
    parse(&files::read_text(path)?.unwrap_or_default())
        .context(|| format!("cannot read {}", project.show(path)))
        .map_err(|error| error.hint("correct the JSON"))
}

/// `opencode.jsonc` if there is one, since OpenCode lets it win.
fn host_file(project: &Project) -> &'static str {
    if project.root.join("opencode.jsonc").exists() {
        "opencode.jsonc"
    } else {
        "opencode.json"
    }
}

pub fn list(project: &Project) -> Result<Vec<Server>> {
    let mut declared = BTreeMap::new();
    for (source, folder) in [("pack", project.root.clone()), ("org", project.team_dir()?)] {
        let path = folder.join(MCP);
        let file = load(project, &path)?;
        let sections: Vec<_> = SECTIONS
            .iter()
            .filter_map(|key| file.get(*key)?.as_object())
            .collect();
        if sections.is_empty() && file.keys().any(|key| key != "$schema") {
            let message = format!(
                "{} has no `mcp` or `mcpServers` object",
                project.show(&path)
            );
            return Err(Error::new(message).hint("put the servers in one, by name"));
        }
        for (name, given) in sections.into_iter().flat_map(layout::servers) {
            declared.insert(name.clone(), (source, path.clone(), given.clone()));
        }
    }
    if declared.is_empty() {
        return Ok(Vec::new());
    }
    let host = Value::Object(load(project, &project.root.join(host_file(project)))?);
    let servers = declared.into_iter().map(|(name, (source, path, given))| {
        let config = server::convert(&given)
            .context(|| format!("cannot use `{name}` in {}", project.show(&path)))?;
        let is_there = |layout: Layout| *layout.find(&name, &host["mcp"]) == layout.spell(&config);
        Ok(Server {
            enabled: config["enabled"] == true,
            applied: Layout::of(&name, &host["mcp"]).into_iter().all(is_there),
            name,
            source,
            config,
        })
    });
    servers.collect()
}

/// Writes a disabled sample, unless the team has a file.
pub fn init(project: &Project) -> Result<Plan> {
    let mut plan = Plan::begin(project)?;
    let sample = templates::render("team/mcp-config.json", ())?;
    plan.changes.create(&project.team_dir()?, MCP, sample)?;
    Ok(plan)
}

pub fn apply(project: &Project) -> Result<Plan> {
    let mut plan = Plan::begin(project)?;
    let mut servers = list(project)?;
    if servers.is_empty() {
        return Err(Error::new(format!("no {MCP} names a server"))
            .hint("`squad-oc mcp init` writes a sample"));
    }
    servers.retain(|server| !server.applied);
    if servers.is_empty() {
        return Ok(plan);
    }
    let name = host_file(project);
    let present = plan.changes.read(&project.root, name)?.unwrap_or_default();
    let mut document = Document::parse(&present, name.as_ref())?;
    let root = CstRootNode::parse(&document.text, &JSONC)?;
    let top = root.object_value_or_set();
    if top.get("$schema").is_none() {
        top.insert(0, "$schema", SCHEMA.into());
    }
    let object = |parent: &CstObject, key: &str| {
        parent.object_value_or_create(key).ok_or_else(|| {
            Error::new(format!("`{key}` in {name} is not an object"))
                .hint("correct it, or remove it")
        })
    };
    let section = object(&top, "mcp")?;
    let before = Value::Object(parse(&document.text)?);
    for server in &servers {
        for layout in Layout::of(&server.name, &before["mcp"]) {
            let parent = match layout {
                Layout::Flat => section.clone(),
                Layout::Nested => object(&section, layout::NESTED)?,
            };
            set(&parent, &server.name, &layout.spell(&server.config));
        }
        if server.enabled {
            let Server { name, config, .. } = server;
            let target = config.get("command").unwrap_or(&config["url"]);
            plan.note(format!("OpenCode will use `{name}`: {target}"));
        }
    }
    document.text = root.to_string();
    plan.changes
        .write(&project.root, name, document.to_bytes())?;
    Ok(plan)
}

/// Changes only the values that differ, so that the comments beside the others stay.
fn set(object: &CstObject, key: &str, value: &Value) {
    match (object.get(key), object.object_value(key), value) {
        (_, Some(inner), Value::Object(wanted)) => {
            for property in inner.properties() {
                let name = property.name().and_then(|name| name.decoded_value().ok());
                if name.is_none_or(|name| !wanted.contains_key(&name)) {
                    property.remove();
                }
            }
            for (key, value) in wanted {
                set(&inner, key, value);
            }
        }
        (Some(present), ..) if present.to_serde_value().as_ref() == Some(value) => {}
        (Some(present), ..) => present.set_value(input(value)),
        (None, ..) => _ = object.append(key, input(value)),
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, it)| (key.clone(), input(it)));
            CstInputValue::Object(fields.collect())
        }
    }
}
