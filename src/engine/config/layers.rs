//! `opencode.json`: reading its files, and laying one over another as OpenCode does.

use std::path::{Path, PathBuf};

use regex::regex;
use serde_json::{Value, json};

use super::files::{configs, user_configs};
use crate::error::{Context, Result};
use crate::sys::{files, json::items};

pub const INLINE_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";

/// The user's layers, the project's and the environment's, weakest first.
pub fn all(project: &Path) -> Result<Vec<Value>> {
    let paths = user_configs().into_iter().chain(configs(project));
    let layers = paths.map(|path| read(&path, project));
    layers.chain([inline()]).collect()
}

pub fn of_project(project: &Path) -> Result<Vec<Value>> {
    let paths = configs(project);
    paths.iter().map(|path| read(path, project)).collect()
}

pub fn inline() -> Result<Value> {
    let text = std::env::var(INLINE_VARIABLE).unwrap_or_default();
    parse(&text, INLINE_VARIABLE)
}

pub fn merged(layers: impl IntoIterator<Item = Value>) -> Value {
    let mut config = json!({});
    layers
        .into_iter()
        .for_each(|layer| merge(&mut config, layer));
    config
}

/// The strings of a list, or none.
pub fn strings(list: &Value) -> impl Iterator<Item = &str> {
    items(list).filter_map(Value::as_str)
}

/// A path from the configuration, which may start with `~/` or be relative to `folder`.
pub fn locate(path: &str, folder: &Path) -> PathBuf {
    match (path.strip_prefix("~/"), etcetera::home_dir()) {
        (Some(rest), Ok(home)) => home.join(rest),
        _ => folder.join(path),
    }
}

fn parse(text: &str, name: &str) -> Result<Value> {
    let config: Option<serde_json::Map<String, Value>> =
        jsonc_parser::parse_to_serde_value(text, &Default::default())
            .context(|| format!("{name} is not valid JSON"))?;
    Ok(config.unwrap_or_default().into())
}

/// A configuration file, with the paths of its plugins and `{file:}` references made absolute.
fn read(path: &Path, project: &Path) -> Result<Value> {
    let text = files::read_text(path)?.unwrap_or_default();
    let folder = path.parent().unwrap_or(project);
    let text = fill_in_unquoted(&text, folder)?;
    let mut config = parse(&text, &path.display().to_string())?;
    anchor_file_references(&mut config, folder);
    // Version 1's key, and version 2's.
    for key in ["plugin", "plugins"] {
        let entries = config.get_mut(key).and_then(Value::as_array_mut);
        for entry in entries.into_iter().flatten() {
            let name = match entry {
                Value::Array(name_and_options) => name_and_options.first_mut(),
                Value::Object(fields) => fields.get_mut("package"),
                name => Some(name),
            };
            if let Some(Value::String(name)) = name
                && name.starts_with('.')
            {
                *name = anchor(name, folder);
            }
        }
    }
    Ok(config)
}

/// Replaces each `{env:NAME}` and `{file:PATH}`, and shows `on_file` what each file holds.
pub fn fill_in(value: &mut Value, on_file: fn(&str)) -> Result<()> {
    match value {
        Value::String(text) => *text = filled(text, Path::new(""), on_file)?,
        Value::Array(list) => list.iter_mut().try_for_each(|it| fill_in(it, on_file))?,
        Value::Object(fields) => {
            for (key, mut field) in std::mem::take(fields) {
                fill_in(&mut field, on_file)?;
                fields.insert(filled(&key, Path::new(""), on_file)?, field);
            }
        }
        _ => {}
    }
    Ok(())
}

fn filled(text: &str, folder: &Path, on_file: fn(&str)) -> Result<String> {
    let mut result = text.to_owned();
    for found in regex!(r"\{(env|file):([^}]*)\}").captures_iter(text) {
        let filling = if &found[1] == "env" {
            std::env::var(&found[2]).unwrap_or_default()
        } else {
            let content = fs_err::read_to_string(locate(&found[2], folder))?;
            on_file(content.trim());
            content.trim().into()
        };
        result = result.replace(&found[0], &filling);
    }
    Ok(result)
}

/// OpenCode fills in references before it parses, so one may stand for a number. Those in strings
/// stay for now, so that no key is copied into the private project.
fn fill_in_unquoted(text: &str, folder: &Path) -> Result<String> {
    let tokens = regex!(r#"(?s)"(?:\\.|[^"\\])*"|//[^\n]*|/\*.*?\*/|\{(?:env|file):[^}]*\}|."#);
    let tokens = tokens.find_iter(text).map(|token| token.as_str());
    let fill = |token: &str| match token.strip_prefix('{') {
        Some(_) => filled(token, folder, |_| {}),
        None => Ok(token.into()),
    };
    tokens.map(fill).collect()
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
    let descend = |inner: &mut Value| anchor_file_references(inner, folder);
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
        Value::Array(list) => list.iter_mut().for_each(descend),
        Value::Object(map) => map.values_mut().for_each(descend),
        _ => {}
    }
}

/// Lays `over` on `base` as OpenCode does: maps are merged, and lists of files are joined.
pub fn merge(base: &mut Value, over: Value) {
    let (Value::Object(map), Value::Object(over)) = (&mut *base, &over) else {
        *base = over;
        return;
    };
    for (key, value) in over.clone() {
        let joined = matches!(
            key.as_str(),
            "instructions" | "plugin" | "plugins" | "policies"
        );
        match (map.entry(key).or_insert(Value::Null), value) {
            (Value::Array(list), Value::Array(more)) if joined => list.extend(more),
            (slot, value) => merge(slot, value),
        }
    }
}
