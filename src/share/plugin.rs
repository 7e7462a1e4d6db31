//! Plugins: single skills from a marketplace, installed in `.opencode/skills/<name>/`.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::catalog::{self, Offer};
use super::install::{HOST, Installer};
use super::places::PLUGINS;
use super::plan::Plan;
use super::registry::{self, Named, Registry};
use super::source::{self, Fetched};
use super::tree::{self, Tree};
use crate::error::{Context, Error, Result};
use crate::sys::files;
use crate::team::{Project, names};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Plugin {
    pub name: String,
    /// The marketplace's name.
    pub source: String,
    pub version: String,
    pub installed_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

pub fn list(project: &Project) -> Result<Vec<Plugin>> {
    registry::load(project, PLUGINS)
}

/// What the marketplace called `name` offers, or all of them.
pub async fn browse(project: &Project, name: Option<&str>) -> Result<Vec<Offer>> {
    let mut offers = Vec::new();
    for marketplace in Registry::Marketplaces.choose(project, name)? {
        offers.extend(open(project, &marketplace).await?.1);
    }
    Ok(offers)
}

async fn open(project: &Project, marketplace: &Named) -> Result<(Fetched, Vec<Offer>)> {
    let Named { name, path, .. } = marketplace;
    let failure = || format!("cannot read the marketplace `{name}`");
    let fetched = source::fetch(path, &project.root).await.context(failure)?;
    let offers = catalog::read(&fetched.dir, name).context(failure)?;
    Ok((fetched, offers))
}

pub async fn install(
    project: &Project,
    name: &str,
    from: Option<&str>,
    force: bool,
) -> Result<Plan> {
    registry::require_name(name)?;
    let marketplaces = Registry::Marketplaces.choose(project, from)?;
    let [marketplace] = marketplaces.as_slice() else {
        return Err(Error::usage("several marketplaces are registered")
            .hint(format!("name one, as in `{name}@{}`", marketplaces[0].name)));
    };
    let (fetched, offers) = open(project, marketplace).await?;
    let Some(offer) = offers.iter().find(|offer| offer.name == name) else {
        let message = format!("`{}` has no plugin called `{name}`", marketplace.name);
        return Err(Error::new(message).hint("`squad-oc marketplace browse` shows what it has"));
    };
    let own = Tree::read(&offer.dir, tree::PACK, |_| true)?;
    if !own.files.contains_key("SKILL.md") {
        return Err(Error::new(format!("the plugin `{name}` has no SKILL.md"))
            .hint("tell the marketplace's owner"));
    }
    let plugin = Plugin {
        name: name.to_owned(),
        source: marketplace.name.clone(),
        version: version_of(&own).unwrap_or_else(|| "unknown".into()),
        installed_at: jiff::Timestamp::now()
            .strftime("%Y-%m-%dT%H:%M:%SZ")
            .to_string(),
        commit: fetched.commit,
        other: Map::new(),
    };
    let mut tree = Tree::default();
    tree.graft(&format!("{HOST}skills/{name}/"), own);
    stage(project, plugin, &tree, force)
}

fn stage(project: &Project, plugin: Plugin, tree: &Tree, force: bool) -> Result<Plan> {
    let mut installer = Installer::new(project, Plan::begin(project)?)?;
    let (mut plugins, key) = (list(project)?, key_of(&plugin.name));
    let place = plugins.iter().position(|known| known.name == plugin.name);
    let skill = format!("{HOST}skills/{}", plugin.name);
    if place.is_some() {
        installer.adopt(&key, tree);
    } else if project.root.join(&skill).join("SKILL.md").exists() && !force {
        let message = format!("{skill} exists, and is not an installed plugin");
        return Err(Error::new(message).hint("rename that skill, or add --force to replace it"));
    }
    installer.install(&key, tree, plugin.commit.clone(), force)?;
    let changes = &mut installer.plan.changes;
    match place.map(|place| &mut plugins[place]) {
        Some(known) => {
            if !changes.is_empty() {
                known.installed_at = plugin.installed_at;
            }
            known.source = plugin.source;
            known.version = plugin.version;
            known.commit = plugin.commit;
        }
        None => plugins.push(plugin),
    }
    registry::stage_list(changes, project, PLUGINS, &plugins)?;
    installer.finish()
}

pub fn uninstall(project: &Project, name: &str) -> Result<Plan> {
    let mut installer = Installer::new(project, Plan::begin(project)?)?;
    let mut plugins = list(project)?;
    let is_it = |plugin: &Plugin| plugin.name == name && names::is_safe(name);
    let place = plugins.iter().position(is_it).ok_or_else(|| {
        Error::new(format!("no plugin called `{name}` is installed"))
            .hint("`squad-oc plugin list` shows them")
    })?;
    plugins.remove(place);
    if installer.has(&key_of(name)) {
        installer.uninstall(&key_of(name), false)?;
    } else {
        // The Go tool recorded no files, so edits cannot be told apart: all are saved.
        let (host, skill) = (project.root.join(HOST), format!("skills/{name}"));
        for (path, _) in files::walk(&host.join(&skill), |_| true)? {
            let path = format!("{skill}/{path}");
            installer.plan.save(&host, &path, None)?;
        }
        installer.plan.changes.remove(&host, &skill)?;
    }
    registry::stage_list(&mut installer.plan.changes, project, PLUGINS, &plugins)?;
    installer.finish()
}

fn key_of(name: &str) -> String {
    format!("plugin:{name}")
}

fn version_of(plugin: &Tree) -> Option<String> {
    let manifest = files::decode(&plugin.files.get("manifest.json")?.bytes);
    let manifest: Value = serde_json::from_str(&manifest).ok()?;
    manifest["version"].as_str().map(String::from)
}
