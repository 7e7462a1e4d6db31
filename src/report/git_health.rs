//! What is untidy in a repository. Looking changes nothing, and nothing is fetched.

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::error::Result;
use crate::git::{Landing, Repository, Tip};
use crate::sys::{paths, text};

const STALE_AFTER: SignedDuration = SignedDuration::from_hours(30 * 24);
const LOCAL: &str = "refs/heads/";
const ORIGIN: &str = "refs/remotes/origin/";
const USUAL_DEFAULTS: [&str; 4] = ["main", "master", "trunk", "develop"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Check {
    Symlinks,
    Branches,
    Changes,
}

/// A part that was not asked for is `None`.
#[derive(Debug, Default, Serialize)]
pub struct Health {
    pub total_issues: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symlinks: Option<Vec<BrokenLink>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branches: Option<Branches>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
}

#[derive(Debug, Serialize)]
pub struct BrokenLink {
    pub path: String,
    pub target: String,
}

#[derive(Debug, Default, Serialize)]
pub struct Branches {
    /// What the others are compared with.
    pub default: Option<String>,
    pub merged: Vec<Branch>,
    pub undecided: Vec<Branch>,
    pub stale: Vec<Branch>,
}

#[derive(Debug, Serialize)]
pub struct Branch {
    pub name: String,
    /// Since its last commit.
    pub days: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub how: Option<Landing>,
}

#[derive(Debug, Serialize)]
pub struct Changes {
    pub uncommitted: Vec<Uncommitted>,
    pub stashes: Vec<String>,
    pub unpushed: Vec<Unpushed>,
}

#[derive(Debug, Serialize)]
pub struct Uncommitted {
    pub path: String,
    pub state: &'static str,
}

#[derive(Debug, Serialize)]
pub struct Unpushed {
    pub branch: String,
    pub commits: usize,
}

pub const CONFLICTED: &str = "conflicted";

/// With no `checks`, all of them.
pub async fn examine(git: &Repository, checks: &[Check]) -> Result<Health> {
    let wants = |check| checks.is_empty() || checks.contains(&check);
    let mut health = Health::default();
    if wants(Check::Symlinks) {
        health.symlinks = Some(broken_links(git).await?);
    }
    if wants(Check::Branches) || wants(Check::Changes) {
        let tips = git.tips().await?;
        let branches = branches(git, &tips).await?;
        if wants(Check::Changes) {
            let (uncommitted, stashes, unpushed) = tokio::try_join!(
                uncommitted(git),
                git.stashes(),
                unpushed(git, &tips, &branches.merged)
            )?;
            health.changes = Some(Changes {
                uncommitted,
                stashes,
                unpushed,
            });
        }
        health.branches = wants(Check::Branches).then_some(branches);
    }
    health.total_issues = health.sections().iter().map(|(_, of)| of.len()).sum();
    Ok(health)
}

pub async fn broken_links(git: &Repository) -> Result<Vec<BrokenLink>> {
    let broken = |path: std::path::PathBuf| {
        let path = git.top.join(path);
        let target = path.read_link().ok().filter(|_| !path.exists())?;
        Some(BrokenLink {
            path: paths::show(&path, &git.top),
            target: target.display().to_string(),
        })
    };
    let mut links: Vec<_> = git.paths().await?.into_iter().filter_map(broken).collect();
    links.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(links)
}

pub async fn uncommitted(git: &Repository) -> Result<Vec<Uncommitted>> {
    let describe = |(letters, path): (String, String)| {
        let state = match letters.as_bytes() {
            b"??" => "untracked",
            [b'U', _] | [_, b'U'] | b"AA" | b"DD" => CONFLICTED,
            [_, b' '] => "staged",
            b" D" => "deleted",
            [b' ', _] => "modified",
            _ => "partly staged",
        };
        Uncommitted { path, state }
    };
    Ok(git.status().await?.into_iter().map(describe).collect())
}

/// Origin's default branch, else one with a usual name, else the one that is checked out.
async fn default_branch(git: &Repository, tips: &[Tip]) -> Result<Option<String>> {
    let named = |name: String| tips.iter().find(|tip| tip.name == name);
    let exists = |name: &&str| {
        named(format!("{LOCAL}{name}"))
            .or(named(format!("{ORIGIN}{name}")))
            .is_some()
    };
    let origins = named(format!("{ORIGIN}HEAD")).and_then(|head| head.follows.strip_prefix(ORIGIN));
    if let Some(name) = origins.into_iter().chain(USUAL_DEFAULTS).find(exists) {
        return Ok(Some(name.into()));
    }
    let current = git.checked_out_ref().await?;
    let current = current.as_deref().and_then(|name| name.strip_prefix(LOCAL));
    Ok(current.filter(exists).map(String::from))
}

async fn branches(git: &Repository, tips: &[Tip]) -> Result<Branches> {
    let default = default_branch(git, tips).await?;
    let is_default = |tip: &&Tip| {
        let name = tip
            .name
            .strip_prefix(LOCAL)
            .or(tip.name.strip_prefix(ORIGIN));
        name.is_some() && name == default.as_deref()
    };
    let (mains, mut others): (Vec<_>, Vec<_>) = tips.iter().partition(is_default);
    let mains = commits(mains);
    // A checked-out branch with no commit of its own has just been started, and is no leftover.
    let is_new = |tip: &Tip| tip.is_checked_out && mains.contains(&tip.commit.as_str());
    others.retain(|tip| tip.name.starts_with(LOCAL) && !is_new(tip));
    let landings = git.landings(&commits(others.clone()), &mains).await?;
    let (now, mut found) = (Timestamp::now(), Branches::default());
    for (tip, how) in others.into_iter().zip(landings) {
        let age = now.duration_since(tip.committed);
        let list = match how {
            Some(Landing::Undecided) => &mut found.undecided,
            Some(_) => &mut found.merged,
            None if age >= STALE_AFTER => &mut found.stale,
            None => continue,
        };
        list.push(Branch {
            name: tip.name[LOCAL.len()..].into(),
            days: age.as_hours().max(0) / 24,
            how,
        });
    }
    Ok(Branches { default, ..found })
}

fn commits(tips: Vec<&Tip>) -> Vec<&str> {
    tips.into_iter().map(|tip| tip.commit.as_str()).collect()
}

/// Commits that no remote has. A merged branch's are in the default branch, and count there.
async fn unpushed(git: &Repository, tips: &[Tip], merged: &[Branch]) -> Result<Vec<Unpushed>> {
    let (local, remote): (Vec<_>, Vec<_>) =
        tips.iter().partition(|tip| tip.name.starts_with(LOCAL));
    if remote.is_empty() && !git.has_any_remote().await? {
        return Ok(Vec::new());
    }
    let merged: std::collections::HashSet<_> = merged.iter().map(|it| it.name.as_str()).collect();
    let head = git.resolve("HEAD").await?;
    let detached = head.filter(|head| local.iter().all(|tip| tip.commit != *head));
    let heads = local
        .iter()
        .map(|tip| (&tip.name[LOCAL.len()..], tip.commit.as_str()));
    let heads = heads.filter(|(name, _)| !merged.contains(name));
    let (names, heads): (Vec<_>, Vec<_>) = heads
        .chain(detached.as_deref().map(|at| ("HEAD", at)))
        .unzip();
    let graph = git.graph(&heads, &commits(remote), &[]).await?;
    let counted = names.into_iter().zip(heads).map(|(name, commit)| Unpushed {
        branch: name.into(),
        commits: graph.reach(commit).count(),
    });
    Ok(counted.filter(|branch| branch.commits > 0).collect())
}

impl Health {
    /// Each kind of issue that was found, with a line for each issue.
    pub fn sections(&self) -> Vec<(String, Vec<String>)> {
        fn lines<T>(title: &str, of: &[T], line: impl Fn(&T) -> String) -> (String, Vec<String>) {
            (title.into(), of.iter().map(line).collect())
        }
        let mut sections = Vec::new();
        if let Some(links) = &self.symlinks {
            let line = |link: &BrokenLink| format!("{} -> {}", link.path, link.target);
            sections.push(lines("Broken links", links, line));
        }
        if let Some(branches) = &self.branches {
            let default = branches.default.as_deref().unwrap_or_default();
            let line = |branch: &Branch| match branch.how {
                Some(Landing::Squashed) => format!("{} (squashed)", branch.name),
                Some(Landing::Rebased) => format!("{} (rebased)", branch.name),
                Some(_) => branch.name.clone(),
                None => format!("{} ({} days)", branch.name, branch.days),
            };
            let unsure = format!("Branches whose edits {default} has among other lines");
            let merged = format!("Branches merged into {default}");
            sections.extend([
                lines(&merged, &branches.merged, line),
                lines(&unsure, &branches.undecided, line),
                lines("Stale branches", &branches.stale, line),
            ]);
        }
        if let Some(changes) = &self.changes {
            let file = |file: &Uncommitted| format!("{} ({})", file.path, file.state);
            let ahead =
                |it: &Unpushed| format!("{} ({})", it.branch, text::count(it.commits, "commit"));
            sections.extend([
                lines("Uncommitted files", &changes.uncommitted, file),
                lines("Stashes", &changes.stashes, String::clone),
                lines("Unpushed branches", &changes.unpushed, ahead),
            ]);
        }
        sections.retain(|(_, lines)| !lines.is_empty());
        sections
    }
}
