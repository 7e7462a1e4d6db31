//! Keeping a project's own team outside the repository, in `~/.squad-oc/projects/<key>`.

use std::path::Path;

use super::link;
use super::places::{self, CONFIG, EXTERNAL_KEYS};
use super::plan::Plan;
use crate::error::{Error, Result};
use crate::sys::{files, paths};
use crate::team::{Config, Project, names};

/// Beside the teams: for each key, a file that names the project which uses it.
const OWNERS: &str = ".owners";

pub fn externalize(project: &Project, key: Option<&str>) -> Result<Plan> {
    if let Some(key) = key.filter(|key| !names::is_safe(key)) {
        return Err(Error::usage(format!("`{key}` cannot name a folder"))
            .hint("use letters, digits, `-`, `_` and `.` for the key"));
    }
    let mut plan = Plan::begin(project)?;
    let mut config = Config::load(project)?;
    if config.get("linkPath").is_some() {
        return Err(
            Error::new("this project's team is linked").hint("run `squad-oc link --off` first")
        );
    }
    let projects = paths::user_dir()?.join("projects");
    let own_name = project.root.file_name().unwrap_or("team".as_ref());
    let target = projects.join(key.map_or(own_name, AsRef::as_ref));
    if let Some(present) = config.get("externalPath") {
        if key.is_some() && Path::new(present) != target {
            return Err(Error::new(format!("the team is in {present} already"))
                .hint("run `squad-oc internalize` first to give it another key"));
        }
        return Ok(plan);
    }
    files::create_private_dir(&projects)?;
    plan.changes.lock(&projects)?;
    require_free(project, &target)?;
    claim(&mut plan, project, &target)?;

    plan.notes.extend(link::older_agents(project)?);
    let team = project.team_dir_by(&config)?;
    let moving = |path: &str| !places::is_local(path);
    let moved = copy(&mut plan, &team, &target, moving)?;
    // Files that an earlier `internalize` left there must not become part of the team again.
    let is_stale = |path: &str| moved.binary_search_by_key(&path, String::as_str).is_err();
    for stale in plain_files(&target, is_stale)? {
        plan.save(&target, &stale, None)?;
        plan.changes.remove(&target, &stale)?;
    }
    config.set("externalPath", target.to_string_lossy());
    if team != project.local_dir() {
        config.set("externalFrom", project.show(&team));
    }
    link::stage_config(&mut plan.changes, project, &config)?;
    for path in &moved {
        plan.changes.remove(&team, path)?;
    }
    Ok(plan)
}

pub fn internalize(project: &Project) -> Result<Plan> {
    let mut plan = Plan::begin(project)?;
    let mut config = Config::load(project)?;
    if config.get("linkPath").is_some() {
        return Err(
            Error::new("this project's team is linked, not externalized")
                .hint("`squad-oc link --off` goes back to its own team"),
        );
    }
    if config.get("externalPath").is_none() {
        return Ok(plan);
    }
    let (outside, local) = (project.team_dir_by(&config)?, project.local_dir());
    let home = match config.get("externalFrom") {
        Some(".ai-team") => project.root.join(".ai-team"),
        _ => local.clone(),
    };
    copy(&mut plan, &outside, &home, |path| !places::is_local(path))?;
    // The Go tool moved these out too.
    let is_missing =
        |path: &str| places::is_local(path) && path != CONFIG && !local.join(path).exists();
    copy(&mut plan, &outside, &local, is_missing)?;
    if outside.parent() == Some(&paths::user_dir()?.join("projects"))
        && owner_of(&outside)?.is_none()
    {
        claim(&mut plan, project, &outside)?;
    }
    EXTERNAL_KEYS.iter().for_each(|key| config.remove(key));
    link::stage_config(&mut plan.changes, project, &config)?;
    plan.note(format!("the copy in {} is kept", outside.display()));
    Ok(plan)
}

/// Returns the paths that were copied, sorted. A file that is written over is saved first.
fn copy(
    plan: &mut Plan,
    from: &Path,
    to: &Path,
    wanted: impl Fn(&str) -> bool,
) -> Result<Vec<String>> {
    plan.changes.lock(&from.join("traces"))?;
    let paths = plain_files(from, wanted)?;
    for path in &paths {
        let bytes = plan.changes.read(from, path)?.unwrap_or_default();
        plan.save(to, path, Some(&bytes))?;
        plan.changes.write(to, path, bytes)?;
        let permissions = fs_err::metadata(from.join(path))?.permissions();
        plan.changes.permit(to, path, permissions)?;
    }
    Ok(paths)
}

fn plain_files(folder: &Path, wanted: impl Fn(&str) -> bool) -> Result<Vec<String>> {
    let mut found = files::walk(folder, |path| path != ".git")?;
    found.retain(|(path, _)| wanted(path));
    let bytes = found.iter().map(|(_, metadata)| metadata.len()).sum();
    super::tree::TEAM.check(&folder.display().to_string(), found.len(), bytes)?;
    if let Some((path, _)) = found.iter().find(|(_, metadata)| !metadata.is_file()) {
        let path = folder.join(path);
        let message = format!("{} is a link, or not a plain file", path.display());
        return Err(Error::new(message).hint("replace it with a copy, or remove it"));
    }
    Ok(found.into_iter().map(|(path, _)| path).collect())
}

fn require_free(project: &Project, target: &Path) -> Result<()> {
    let owner = owner_of(target)?;
    let is_ours = owner.as_deref() == Some(&*project.root.to_string_lossy());
    if is_ours || files::walk(target, |_| true)?.is_empty() {
        return Ok(());
    }
    let owner = owner.unwrap_or_else(|| "another project".into());
    let message = format!("{} holds the team of {owner}", target.display());
    Err(Error::new(message).hint("choose another name with `--key NAME`"))
}

fn owner_of(target: &Path) -> Result<Option<String>> {
    let key = target.file_name().unwrap_or_default();
    files::read_text(&target.with_file_name(OWNERS).join(key))
}

fn claim(plan: &mut Plan, project: &Project, target: &Path) -> Result<()> {
    let key = target.file_name().unwrap_or_default();
    let root = project.root.to_string_lossy();
    plan.changes
        .write(&target.with_file_name(OWNERS), key, root.as_bytes())
}
