//! What a marketplace offers: `plugins/<name>/SKILL.md`, and an optional `marketplace.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use super::source;
use crate::error::{Error, Result};
use crate::sys::{files, frontmatter, text};
use crate::team::names;

const CATALOG: &str = "marketplace.json";
const SKILL: &str = "SKILL.md";
const MAX_PLUGINS: usize = 5000;
const MAX_TEXT_BYTES: u64 = 4 << 20;

#[derive(Debug, Serialize)]
pub struct Offer {
    pub name: String,
    pub marketplace: String,
    pub description: String,
    pub triggers: Vec<String>,
    #[serde(skip)]
    pub(super) dir: PathBuf,
}

/// `top` is the marketplace's folder, with links resolved.
pub fn read(top: &Path, marketplace: &str) -> Result<Vec<Offer>> {
    let mut listed: BTreeMap<String, Value> = BTreeMap::new();
    if let Some(plugins) = source::inside(top, "plugins").filter(|folder| folder.is_dir()) {
        for folder in fs_err::read_dir(plugins)? {
            let name = folder?.file_name().to_string_lossy().into_owned();
            if names::is_safe(&name)
                && source::inside(top, &format!("plugins/{name}/{SKILL}")).is_some()
            {
                listed.insert(name, Value::Null);
            }
        }
    }
    for entry in entries(top)? {
        listed.insert(entry["name"].as_str().unwrap_or_default().to_owned(), entry);
    }
    if listed.len() > MAX_PLUGINS {
        return Err(refused(format!("it lists more than {MAX_PLUGINS} plugins")));
    }
    let offers = listed
        .into_iter()
        .map(|(name, entry)| offer(top, marketplace, name, &entry));
    offers.collect()
}

fn entries(top: &Path) -> Result<Vec<Value>> {
    let Some(text) = small_text(top, CATALOG)? else {
        return Ok(Vec::new());
    };
    let catalog: Value =
        serde_json::from_str(&text).map_err(|error| refused(format!("{CATALOG}: {error}")))?;
    let entries = catalog.get("plugins").unwrap_or(&catalog).as_array();
    entries
        .cloned()
        .ok_or_else(|| refused(format!("{CATALOG} holds no list of plugins")))
}

/// What the catalog's `entry` says wins over the skill's own frontmatter.
fn offer(top: &Path, marketplace: &str, name: String, entry: &Value) -> Result<Offer> {
    if !names::is_safe(&name) {
        return Err(refused(format!("`{name}` cannot name a plugin")));
    }
    let path = entry["path"].as_str().or(entry["source"].as_str());
    let path = path.filter(|path| !path.is_empty());
    let path = path.map_or_else(|| format!("plugins/{name}"), str::to_owned);
    let dir = source::inside(top, &path).filter(|dir| dir.is_dir());
    let dir =
        dir.ok_or_else(|| refused(format!("`{path}` is not a folder inside the marketplace")))?;
    let own = fields_of(&small_text(&dir, SKILL)?.unwrap_or_default());
    let field = |keys: &[&str]| {
        [entry, &own]
            .into_iter()
            .flat_map(|from| keys.iter().map(move |key| strings(&from[key])))
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    };
    Ok(Offer {
        name,
        marketplace: marketplace.to_owned(),
        description: field(&["description"]).join(" "),
        triggers: field(&["triggers", "trigger"]),
        dir,
    })
}

/// A skill whose frontmatter is not YAML can still be listed and installed.
fn fields_of(skill: &str) -> Value {
    frontmatter::fields(frontmatter::split(&frontmatter::tidy(skill)).0).unwrap_or_else(
        |error| json!({ "description": format!("(its frontmatter is not YAML: {error})") }),
    )
}

fn strings(value: &Value) -> Vec<String> {
    let values = value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice);
    let lines = values.iter().filter_map(Value::as_str).map(text::one_line);
    lines.filter(|line| !line.is_empty()).collect()
}

fn small_text(folder: &Path, name: &str) -> Result<Option<String>> {
    match source::inside(folder, name).filter(|path| path.is_file()) {
        Some(path) if fs_err::metadata(&path)?.len() > MAX_TEXT_BYTES => Err(refused(format!(
            "{name} is larger than {} MiB",
            MAX_TEXT_BYTES >> 20
        ))),
        Some(path) => files::read_text(&path),
        None => Ok(None),
    }
}

fn refused(message: String) -> Error {
    Error::new(message).hint("tell its owner, or drop it with `squad-oc marketplace remove`")
}
