//! Using a team that lives in another folder or repository.

use std::path::Path;

use serde::Serialize;

use super::clone::{self, TeamClone};
use super::places::{CONFIG, LINK_KEYS};
use super::source;
use crate::error::{Error, Result};
use crate::scaffold::{self, Record};
use crate::sys::changes::Changes;
use crate::sys::files;
use crate::team::{Config, Project, ROSTER, Team, names};

/// Where a project's team is after a command.
#[derive(Debug, Default, Serialize)]
pub struct Link {
    /// `None` if the project uses its own team.
    pub path: Option<String>,
    pub url: Option<String>,
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub pushed: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Copy)]
pub enum Exchange {
    Sync,
    /// `all` shares the roster and charters too.
    Push {
        all: bool,
    },
}

pub async fn link(project: &Project, typed: &str, here: &Path) -> Result<Link> {
    if Config::load(project)?.get("externalPath").is_some() {
        return Err(Error::new("this project's team is externalized")
            .hint("run `squad-oc internalize` first"));
    }
    let stored = source::to_store(typed, here, project)?;
    if source::is_remote(&stored, &project.root) {
        // Two projects can mean different repositories by one relative path.
        let local = dunce::canonicalize(project.root.join(&stored));
        let url = local.map_or(stored, |path| path.to_string_lossy().into_owned());
        return by_url(project, &url, None, Exchange::Sync).await;
    }
    let folder = dunce::canonicalize(source::require_folder(&stored, &project.root)?)?;
    refuse_forwarded(project, &folder, typed)?;
    let team = source::team_in(&folder, typed)?;
    if team == project.local_dir() {
        return Err(Error::new("that is this project's own team")
            .hint("name another team's folder; `squad-oc link --off` goes back to this one"));
    }
    let link = Link {
        path: Some(team.to_string_lossy().into_owned()),
        ..Link::default()
    };
    switch(project, link)
}

/// The files of another project whose team lives elsewhere are not the team that it uses.
fn refuse_forwarded(project: &Project, folder: &Path, name: &str) -> Result<()> {
    let other = Project {
        root: folder.to_owned(),
    };
    let config = Config::load(&other).unwrap_or_default();
    let keys = ["linkUrl", "linkPath", "externalPath"];
    match keys.iter().find_map(|key| config.get(key)) {
        Some(place) if other.root != project.root => {
            Err(Error::new(format!("{name} uses the team in {place}")).hint("link that instead"))
        }
        _ => Ok(()),
    }
}

pub async fn exchange(project: &Project, exchange: Exchange) -> Result<Link> {
    let config = Config::load(project)?;
    let url = config.get("linkUrl").ok_or_else(|| {
        Error::new("this project's team is not linked by URL").hint(match config.get("linkPath") {
            Some(_) => "a linked folder is used in place, so it is always up to date",
            None => "run `squad-oc link URL` first",
        })
    })?;
    let branch = config.get("linkRef");
    if let Some(branch) = branch.filter(|branch| branch.starts_with('-')) {
        return Err(Error::new(format!("`{branch}` is not a branch"))
            .hint("correct `linkRef` in .squad/config.json"));
    }
    by_url(project, url, branch, exchange).await
}

/// Works on this machine's clone whatever `linkPath` says, which may be a teammate's.
async fn by_url(
    project: &Project,
    url: &str,
    branch: Option<&str>,
    exchange: Exchange,
) -> Result<Link> {
    let folder = clone::ensure(url, branch, &project.root).await?;
    let team = source::team_in(&folder, url)?;
    let lock = Changes::begin(&team)?;
    let clone = TeamClone::open(&team, &folder).await?;
    let pushed = match exchange {
        Exchange::Sync => clone.sync().await.map(|()| Vec::new())?,
        Exchange::Push { all } => clone.push(all).await?,
    };
    let link = Link {
        path: Some(team.to_string_lossy().into_owned()),
        url: Some(url.to_owned()),
        commit: Some(clone.head().await?),
        branch: Some(clone.branch),
        pushed,
        notes: Vec::new(),
    };
    drop(lock);
    switch(project, link)
}

/// Goes back to the project's own team. A clone stays, with whatever in it is not yet shared.
pub async fn off(project: &Project) -> Result<Link> {
    let config = Config::load(project)?;
    let mut link = Link::default();
    if LINK_KEYS.iter().all(|key| config.get(key).is_none()) {
        return Ok(link);
    }
    // A damaged clone is one reason to turn the link off.
    if !unshared(&config).await.unwrap_or_default().is_empty() {
        let path = project.show(&project.team_dir_by(&config)?);
        link.notes
            .push(format!("changes that were never shared stay in {path}"));
    }
    switch(project, link)
}

/// The files of a team linked by URL that the remote does not have yet. Starts git only for such a team.
pub async fn unshared(config: &Config) -> Result<Vec<String>> {
    let Some(url) = config.get("linkUrl") else {
        return Ok(Vec::new());
    };
    let folder = Project::clone_folder(url)?;
    if !folder.join(".git").is_dir() {
        return Ok(Vec::new());
    }
    let prefix = if folder.join(ROSTER).is_file() {
        ""
    } else {
        ".squad/"
    };
    clone::unshared(&folder, prefix).await
}

/// Points the config at `link` and makes the agents follow. If they cannot, the config is put back.
fn switch(project: &Project, mut link: Link) -> Result<Link> {
    let mut changes = Changes::begin(&project.root)?;
    let before = changes.read(&project.local_dir(), CONFIG)?;
    let mut config = Config::load(project)?;
    // Each machine finds its clone by the URL, so its own path would only change a shared file.
    let is_same_url = link.url.is_some() && config.get("linkUrl") == link.url.as_deref();
    let kept = config.get("linkPath").filter(|_| is_same_url);
    let path = kept.map(str::to_owned).or(link.path.clone());
    let values = [&path, &link.url, &link.branch, &link.commit];
    for (key, value) in LINK_KEYS.into_iter().zip(values) {
        match value {
            Some(value) => config.set(key, value.as_str()),
            None => config.remove(key),
        }
    }
    stage_config(&mut changes, project, &config)?;
    changes.apply()?;
    drop(changes);
    if !project.team_dir_by(&config)?.join(ROSTER).is_file() {
        link.notes
            .push("this project has no team of its own; `squad-oc init` makes one".into());
        return Ok(link);
    }
    let recast = scaffold::recast(project).and_then(|outcome| {
        outcome.changes.apply()?;
        Ok(outcome)
    });
    match (recast, before) {
        (Ok(outcome), _) => {
            link.notes.extend(outcome.notes);
            link.notes.extend(stranded_agents(project)?);
            for conflict in outcome.conflicts {
                let name = conflict.file;
                let note = format!("{name} keeps your edit in place of the roster's change");
                link.notes.push(note);
            }
            Ok(link)
        }
        (Err(error), Some(before)) => files::write(&Config::path(project), before).and(Err(error)),
        (Err(error), None) => files::remove(&Config::path(project)).and(Err(error)),
    }
}

/// The Go tool's agents open `.squad/` themselves, and `recast` leaves what it did not write.
pub(super) fn older_agents(project: &Project) -> Result<Option<String>> {
    let members = Team::load(project).map_or(Vec::new(), |team| team.members);
    let record = Record::load(project)?;
    let agents = members.iter().map(|member| member.agent.as_str());
    let mut lost = Vec::new();
    for agent in std::iter::once(names::COORDINATOR).chain(agents) {
        let file = scaffold::agent_file(agent);
        if !record.files.contains_key(&file) {
            let text = files::read_text(&project.root.join(file))?.unwrap_or_default();
            lost.extend(
                (text.contains(".squad/") && !text.contains("squad-oc charter")).then_some(agent),
            );
        }
    }
    Ok((!lost.is_empty()).then(|| format!(
        "agents that another tool wrote ({}) look in .squad/, so they miss this team in OpenCode's window and in `run`; \
        `squad-oc upgrade --force` replaces them and saves copies",
        lost.join(", ")
    )))
}

/// What to tell the user if the team lives elsewhere and some of its agents cannot follow it there.
pub fn stranded_agents(project: &Project) -> Result<Option<String>> {
    match Config::load(project)?.team_location() {
        Some(_) => older_agents(project),
        None => Ok(None),
    }
}

/// A config file that held only the team's location is removed along with that.
pub(super) fn stage_config(
    changes: &mut Changes,
    project: &Project,
    config: &Config,
) -> Result<()> {
    if config.values.is_empty() {
        changes.remove(&project.local_dir(), CONFIG)
    } else {
        changes.write(&project.local_dir(), CONFIG, config.to_bytes(project)?)
    }
}
