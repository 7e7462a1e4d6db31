//! The task server's configuration: the project's own, whatever branch a checkout is on.
//!
//! OpenCode writes into the folders and files that it is configured from, so it is given copies.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tokio::process::Command;

use super::{agents, guard, project_files};
use crate::error::{Context, Result};
use crate::sys::files;

const INLINE: &str = "OPENCODE_CONFIG_CONTENT";
/// Of these, OpenCode reads the first that a project has.
const INSTRUCTIONS: [&str; 3] = ["AGENTS.md", "CLAUDE.md", "CONTEXT.md"];

/// Fills `folder`, and tells `server` to use it and nothing from the directory it works in.
pub fn install(project: &Path, folder: &Path, sandboxed: bool, server: &mut Command) -> Result<()> {
    let mut config = json!({"instructions": instructions(project)});
    for path in project_files::configs(project) {
        merge(&mut config, read(&path, project)?);
    }
    let levels = project_files::levels(project).into_iter();
    let sources = levels.map(|level| level.join(project_files::FOLDER));
    for source in sources.chain(std::env::var_os("OPENCODE_CONFIG_DIR").map(PathBuf::from)) {
        for (name, path) in project_files::agents(&source)? {
            let text = files::read_text(&path)?.unwrap_or_default();
            files::write(&folder.join(format!("agents/{name}.md")), text)?;
        }
        merge(&mut config, used_in_place(&source));
    }
    files::write_private(&folder.join("opencode.json"), config.to_string())?;
    // With these two in place, OpenCode does not fetch its plugin kit into the folder.
    files::create_private_dir(&folder.join("node_modules"))?;
    let lock = json!({"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}});
    files::write(&folder.join("package-lock.json"), lock.to_string())?;

    let mut inline = parse(&std::env::var(INLINE).unwrap_or_default(), INLINE)?;
    merge(&mut inline, unattended());
    merge(&mut inline, guard::install(folder, sandboxed, server)?);
    server.env(INLINE, inline.to_string());
    server.env("OPENCODE_CONFIG_DIR", folder);
    server.env("OPENCODE_DISABLE_PROJECT_CONFIG", "1");
    // Nobody looks at its view of the files, and each reuse of a checkout would set it working.
    server.env("OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER", "true");
    Ok(())
}

fn unattended() -> Value {
    json!({
        "snapshot": false,
        "share": "disabled",
        // Both run programs that they find in the checkout.
        "formatter": false,
        "lsp": false,
        "permission": {"question": "deny", "doom_loop": "deny"},
        "experimental": {"continue_loop_on_deny": true},
        "agent": {agents::BUILT_IN: {"mode": "primary", "prompt": agents::BUILT_IN_PROMPT}},
    })
}

/// The project's instructions, and the user's own, which a private folder hides from OpenCode.
pub fn instructions(project: &Path) -> Vec<PathBuf> {
    let levels = project_files::levels(project);
    let found = INSTRUCTIONS.iter().map(|name| {
        let paths = levels.iter().map(|level| level.join(name));
        paths.filter(|path| path.is_file()).collect::<Vec<_>>()
    });
    let mut paths = found
        .into_iter()
        .find(|paths| !paths.is_empty())
        .unwrap_or_default();
    paths.extend(user_folder().map(|folder| folder.join("AGENTS.md")));
    paths
}

/// Where the user's own configuration is.
pub fn user_folder() -> Option<PathBuf> {
    let places = etcetera::base_strategy::Xdg::new().ok()?;
    Some(etcetera::BaseStrategy::config_dir(&places).join("opencode"))
}

/// Skills and plugins need the files around them, and OpenCode leaves them as they are.
fn used_in_place(source: &Path) -> Value {
    let skills: Vec<_> = project_files::folders_of(source, "skill").collect();
    let plugins = project_files::folders_of(source, "plugin");
    let plugins = plugins.flat_map(|folder| project_files::files_below(&folder));
    let plugins = plugins
        .filter(|file| file.depth() == 1)
        .map(|file| file.into_path())
        .filter(|path| !path.ends_with(project_files::PLUGIN_FILE));
    let is_script = |path: &PathBuf| {
        path.extension()
            .is_some_and(|end| end == "js" || end == "ts")
    };
    json!({"skills": {"paths": skills}, "plugin": plugins.filter(is_script).collect::<Vec<_>>()})
}

fn parse(text: &str, name: &str) -> Result<Value> {
    let config: Option<serde_json::Map<String, Value>> =
        jsonc_parser::parse_to_serde_value(text, &Default::default())
            .context(|| format!("{name} is not valid JSON"))?;
    Ok(config.unwrap_or_default().into())
}

/// A configuration file, with every relative path in it made absolute.
pub fn read(path: &Path, project: &Path) -> Result<Value> {
    let text = files::read_text(path)?.unwrap_or_default();
    let mut config = parse(&text, &path.display().to_string())?;
    let folder = path.parent().unwrap_or(project);
    anchor_file_references(&mut config, folder);
    for plugin in list(&mut config, "/plugin") {
        let plugin = if plugin.is_array() {
            &mut plugin[0]
        } else {
            plugin
        };
        if let Some(relative) = plugin.as_str().filter(|text| text.starts_with('.')) {
            *plugin = json!(folder.join(relative));
        }
    }
    for path in list(&mut config, "/skills/paths") {
        *path = json!(anchor(path.as_str().unwrap_or_default(), project));
    }
    if let Some(Value::Array(patterns)) = config.get_mut("instructions") {
        let written = patterns.iter().filter_map(Value::as_str);
        *patterns = written
            .flat_map(|pattern| expand(pattern, project))
            .collect();
    }
    Ok(config)
}

fn list<'a>(config: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    let list = config.pointer_mut(pointer).and_then(Value::as_array_mut);
    list.into_iter().flatten()
}

fn is_relative(path: &str) -> bool {
    !(path.starts_with(['~', '{']) || path.contains("://") || Path::new(path).is_absolute())
}

fn anchor(path: &str, folder: &Path) -> String {
    if is_relative(path) {
        folder.join(path).display().to_string()
    } else {
        path.into()
    }
}

fn anchor_file_references(value: &mut Value, folder: &Path) {
    const OPENING: &str = "{file:";
    match value {
        Value::String(text) => {
            let mut pieces: Vec<_> = text.split(OPENING).map(String::from).collect();
            for piece in &mut pieces[1..] {
                if let Some((path, rest)) = piece.split_once('}') {
                    *piece = format!("{}}}{rest}", anchor(path, folder));
                }
            }
            *text = pieces.join(OPENING);
        }
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| anchor_file_references(item, folder)),
        Value::Object(map) => map
            .values_mut()
            .for_each(|item| anchor_file_references(item, folder)),
        _ => {}
    }
}

/// In an absolute path, OpenCode takes only the last part as a pattern.
fn expand(pattern: &str, project: &Path) -> Vec<Value> {
    if !is_relative(pattern) {
        return vec![json!(pattern)];
    }

    let project = glob::Pattern::escape(&project.to_string_lossy());
    let found = glob::glob(&format!("{project}/{pattern}"))
        .into_iter()
        .flatten();
    found.flatten().map(|path| json!(path)).collect()
}

/// Lays `over` on `base` as OpenCode does: maps are merged, and lists of files are joined.
pub fn merge(base: &mut Value, over: Value) {
    let (Value::Object(map), Value::Object(over)) = (&mut *base, &over) else {
        *base = over;
        return;
    };
    for (key, value) in over.clone() {
        let joined = matches!(key.as_str(), "instructions" | "plugin" | "paths");
        match (map.entry(key).or_insert(Value::Null), value) {
            (Value::Array(list), Value::Array(more)) if joined => list.extend(more),
            (slot, value) => merge(slot, value),
        }
    }
}
