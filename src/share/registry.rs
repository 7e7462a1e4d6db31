//! The JSON lists in the repository's `.squad/`: upstreams, marketplaces and plugins.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::places::{MARKETPLACES, UPSTREAMS};
use super::plan::Plan;
use super::{link, source};
use crate::error::{Error, Result};
use crate::sys::changes::Changes;
use crate::sys::document::Document;
use crate::sys::files;
use crate::team::{Config, Project, names};

/// A list of named sources.
#[derive(Debug, Clone, Copy)]
pub enum Registry {
    Upstreams,
    Marketplaces,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Named {
    pub name: String,
    /// A git URL, or a folder relative to the project.
    pub path: String,
    #[serde(flatten)]
    other: Map<String, Value>,
}

impl Named {
    /// Whether it is a folder that is not there. A URL is not tried.
    pub fn is_missing(&self, project: &Project) -> bool {
        !source::is_remote(&self.path, &project.root) && !project.root.join(&self.path).is_dir()
    }
}

impl Registry {
    fn file(self) -> &'static str {
        match self {
            Self::Upstreams => UPSTREAMS,
            Self::Marketplaces => MARKETPLACES,
        }
    }

    fn noun(self) -> &'static str {
        self.file().trim_end_matches("s.json")
    }

    pub fn list(self, project: &Project) -> Result<Vec<Named>> {
        load(project, self.file())
    }

    /// The source called `name`, or all of them. An error if there is none.
    pub fn choose(self, project: &Project, name: Option<&str>) -> Result<Vec<Named>> {
        let (mut list, noun) = (self.list(project)?, self.noun());
        list.retain(|known| name.is_none_or(|name| known.name == name));
        match name {
            _ if !list.is_empty() => Ok(list),
            Some(name) => Err(Error::new(format!("there is no {noun} called `{name}`"))
                .hint(format!("`squad-oc {noun} list` shows them"))),
            None => Err(Error::new(format!("no {noun} is registered"))
                .hint(format!("run `squad-oc {noun} add NAME SOURCE`"))),
        }
    }

    /// A name that is there already gets the new source.
    pub fn add(self, project: &Project, name: &str, typed: &str, here: &Path) -> Result<Plan> {
        require_name(name)?;
        let mut plan = Plan::begin(project)?;
        let mut list = self.list(project)?;
        let added = Named {
            name: name.to_owned(),
            path: source::to_store(typed, here, project)?,
            other: Map::new(),
        };
        if added.is_missing(project) {
            plan.notes.push(format!("there is no folder {typed} yet"));
        }
        match list.iter_mut().find(|known| known.name == name) {
            Some(known) => known.path = added.path,
            None => list.push(added),
        }
        stage_list(&mut plan.changes, project, self.file(), &list)?;
        Ok(plan)
    }

    pub fn remove(self, project: &Project, name: &str) -> Result<Plan> {
        let mut plan = Plan::begin(project)?;
        self.choose(project, Some(name))?;
        let mut list = self.list(project)?;
        list.retain(|known| known.name != name);
        stage_list(&mut plan.changes, project, self.file(), &list)?;
        Ok(plan)
    }
}

pub(super) fn require_name(name: &str) -> Result<()> {
    if names::is_safe(name) {
        return Ok(());
    }
    Err(Error::usage(format!("`{name}` cannot be used as a name"))
        .hint("use letters, digits, `-`, `_` and `.`"))
}

/// An absent file, an empty one and the Go tool's `null` all hold nothing.
pub(super) fn load<T: DeserializeOwned + Default>(project: &Project, file: &str) -> Result<T> {
    let mut path = project.local_dir().join(file);
    if !path.exists() {
        path = moved_out(project, file)?.unwrap_or(path);
    }
    let text = files::read_text(&path)?.unwrap_or_default();
    if text.trim().is_empty() {
        return Ok(T::default());
    }
    let parsed: Option<T> = serde_json::from_str(&text).map_err(|error| {
        let error = Error::from(error).context(format!("cannot read {}", project.show(&path)));
        error.hint("correct the JSON, or restore the file from git")
    })?;
    Ok(parsed.unwrap_or_default())
}

/// Where the Go tool's `externalize` put the file, if it did.
fn moved_out(project: &Project, file: &str) -> Result<Option<std::path::PathBuf>> {
    let config = Config::load(project)?;
    let folder = config.get("externalPath");
    let path = folder.map(|folder| project.root.join(folder).join(file));
    Ok(path.filter(|path| path.exists()))
}

/// A list that is emptied becomes what it was before its first entry: no file, or the `null` or `[]`
/// that the config remembers meanwhile.
pub(super) fn stage_list(
    changes: &mut Changes,
    project: &Project,
    file: &str,
    list: &[impl Serialize],
) -> Result<()> {
    let folder = project.local_dir();
    let key = format!("{}WhenEmpty", file.trim_end_matches(".json"));
    let mut config = Config::load(project)?;
    let present = changes.read(&folder, file)?;
    if !list.is_empty() {
        let text = present.map(|bytes| files::decode(&bytes));
        if let Some(blank) = text.filter(|text| is_blank(text)) {
            config.set(&key, blank);
            link::stage_config(changes, project, &config)?;
        }
        return stage(changes, project, file, &list);
    }
    let blank = config.values.shift_remove(&key);
    if blank.is_some() {
        link::stage_config(changes, project, &config)?;
    }
    let outside = moved_out(project, file)?.map(|path| files::read_text(&path));
    let blank = blank.as_ref().and_then(Value::as_str);
    if let Some(blank) = blank.filter(|text| is_blank(text)) {
        let mut document = Document::parse(&present.unwrap_or_default(), &folder.join(file))?;
        document.text = blank.to_owned();
        return changes.write(&folder, file, document.to_bytes());
    }
    match outside.transpose()?.flatten() {
        // Removing the file would revive the copy that `externalize` left outside.
        Some(text) if !is_blank(&text) => stage(changes, project, file, &list),
        _ => changes.remove(&folder, file),
    }
}

fn is_blank(text: &str) -> bool {
    let text: String = text.split_whitespace().collect();
    ["", "null", "[]"].contains(&text.as_str())
}

pub(super) fn stage(
    changes: &mut Changes,
    project: &Project,
    file: &str,
    value: &impl Serialize,
) -> Result<()> {
    let folder = project.local_dir();
    let present = changes.read(&folder, file)?.unwrap_or_default();
    let mut document = Document::parse(&present, &folder.join(file))?;
    document.set_normalized(&(serde_json::to_string_pretty(value)? + "\n"));
    changes.write(&folder, file, document.to_bytes())
}
