//! What a repository holds, from a fixed number of runs of git however many branches it has.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use jiff::Timestamp;

use super::Repository;
use crate::error::Result;

/// A local or remote-tracking branch.
pub struct Tip {
    /// In full, as in `refs/heads/main`.
    pub name: String,
    pub commit: String,
    pub committed: Timestamp,
    /// The full name of the branch that it follows, or of the one that it is an alias for.
    pub follows: String,
    pub is_checked_out: bool,
}

/// Commits with their parents, in the order that git lists them.
pub struct Graph {
    pub commits: Vec<(String, Vec<String>)>,
    places: HashMap<String, usize>,
}

impl Graph {
    pub fn place(&self, commit: &str) -> Option<usize> {
        self.places.get(commit).copied()
    }

    /// The indices of `tip` and its ancestors, as far as the graph holds them.
    pub fn reach(&self, tip: &str) -> impl Iterator<Item = usize> {
        let mut ahead: Vec<_> = self.place(tip).into_iter().collect();
        let mut seen = HashSet::new();
        std::iter::from_fn(move || {
            let place = ahead.pop()?;
            let parents = self.commits[place].1.iter();
            let parents = parents.filter_map(|parent| self.place(parent));
            ahead.extend(parents.filter(|parent| seen.insert(*parent)));
            Some(place)
        })
    }
}

impl Repository {
    pub async fn tips(&self) -> Result<Vec<Tip>> {
        let format = "--format=%(refname) %(objectname) %(committerdate:unix) %(symref)%(upstream) %(if)%(worktreepath)%(then)*%(end)";
        let listing = self.git(&["for-each-ref", format, "refs/heads", "refs/remotes"]);
        let tip = |line: &str| {
            let mut fields = line.split(' ');
            Some(Tip {
                name: fields.next()?.into(),
                commit: fields.next()?.into(),
                committed: Timestamp::from_second(fields.next()?.parse().ok()?).ok()?,
                follows: fields.next()?.into(),
                is_checked_out: fields.next()? == "*",
            })
        };
        Ok(listing.text().await?.lines().filter_map(tip).collect())
    }

    /// The history of `wanted` without that of `known`.
    pub async fn graph(&self, wanted: &[&str], known: &[&str], flags: &[&str]) -> Result<Graph> {
        let known = known.iter().map(|commit| format!("^{commit}\n"));
        let lines = wanted.iter().map(|commit| format!("{commit}\n"));
        let listing = self.git(&["rev-list", "--parents", "--stdin"]).args(flags);
        let listed = listing.input(lines.chain(known).collect::<String>());
        let commit = |line: &str| {
            let mut ids = line.split(' ').map(String::from);
            Some((ids.next()?, ids.collect()))
        };
        let commits: Vec<(String, _)> = listed.text().await?.lines().filter_map(commit).collect();
        let places = commits.iter().zip(0..);
        Ok(Graph {
            places: places.map(|((id, _), place)| (id.clone(), place)).collect(),
            commits,
        })
    }

    /// Each path that differs from HEAD, after git's two letters for the index and the file.
    pub async fn status(&self) -> Result<Vec<(String, String)>> {
        let flags = ["--porcelain", "-z", "--no-renames", "--untracked-files"];
        let listed = self.git(&["status"]).args(flags).text().await?;
        let entry = |entry: &str| Some((entry.get(..2)?.into(), entry.get(3..)?.into()));
        Ok(listed.split('\0').filter_map(entry).collect())
    }

    /// Such as `refs/heads/main`. `None` if HEAD is detached.
    pub async fn checked_out_ref(&self) -> Result<Option<String>> {
        let head = self.git(&["symbolic-ref", "--quiet", "HEAD"]);
        head.answer().await
    }

    pub async fn stashes(&self) -> Result<Vec<String>> {
        let listed = self.git(&["stash", "list", "--format=%gd: %gs"]).text();
        Ok(listed.await?.lines().map(String::from).collect())
    }

    /// The tracked files and the new ones that are not ignored, from the top of the repository.
    pub async fn paths(&self) -> Result<Vec<PathBuf>> {
        let kinds = ["--cached", "--others", "--exclude-standard"];
        let listing = self.git(&["ls-files", "-z", "--deduplicate"]).args(kinds);
        let listed = listing.bytes().await?;
        let names = listed.split(|byte| *byte == 0);
        Ok(names.filter(|name| !name.is_empty()).map(path).collect())
    }
}

#[cfg(unix)]
fn path(name: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name).into()
}

#[cfg(not(unix))]
fn path(name: &[u8]) -> PathBuf {
    String::from_utf8_lossy(name).as_ref().into()
}
