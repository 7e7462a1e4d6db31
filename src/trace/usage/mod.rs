//! What the user's own conversations in this project used, from each engine's own records.
//!
//! Those records are large and mostly old. So each part of them, a session or a log file, is summed
//! once and read again only when its fingerprint changes.

mod cache;
mod claude;
mod codex;
mod log_file;
mod opencode;
mod sums;
mod tally;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use jiff::Timestamp;

use super::{ProjectDirs, find_databases, warnings};
use crate::error::Result;
use crate::sys::{paths, text};
use crate::team::Project;
use cache::Cache;
pub use opencode::is_in_database;
pub use tally::{Tally, dollars};

/// Calls of one agent and model in one conversation, all on one local day.
#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    pub engine: &'a str,
    /// A subagent's calls belong to the conversation that started it.
    pub conversation: &'a str,
    pub title: &'a str,
    pub agent: &'a str,
    pub model: &'a str,
    pub at: Timestamp,
    pub tally: &'a Tally,
}

pub struct Conversations {
    caches: Vec<(&'static str, Cache)>,
    since: i64,
    /// Where the sums are kept.
    folder: PathBuf,
    /// What could not be read or kept. Everything else is counted.
    pub problems: Vec<String>,
}

/// One engine's records of this project, as parts that can be summed alone.
trait Records: Sync {
    /// One for each part, which changes whenever the part does.
    fn fingerprints(&self) -> Vec<u64>;

    /// Gives a function that adds up the part at an index of [`Self::fingerprints`]. One is made per thread.
    /// It notes in the part what it cannot read.
    fn reader(&self) -> Result<impl FnMut(usize, &mut sums::Adder)>;
}

impl Conversations {
    pub fn read(project: &Project, since: Option<Timestamp>) -> Result<Self> {
        let folder = paths::user_dir()?.join("usage");
        let mut read = Self {
            caches: Vec::new(),
            since: since.map_or(i64::MIN, Timestamp::as_millisecond),
            folder: folder.join(paths::key_for(&project.root)),
            problems: Vec::new(),
        };
        let (dirs, mut databases) = (ProjectDirs::of(project)?, Vec::new());
        for found in find_databases(project) {
            match found {
                Ok(path) => databases.push(path),
                Err(error) => read.problems.push(error.to_string()),
            }
        }
        let stamp = opencode::stamp(&databases, &dirs);
        read.add("opencode", stamp, |problems| {
            Ok(opencode::Sessions::of(&databases, &dirs, problems))
        });
        read.add("claude", None, |problems| {
            claude::Logs::of(project, &dirs, problems)
        });
        read.add("codex", None, |problems| codex::Logs::of(project, problems));
        Ok(read)
    }

    fn add<R: Records>(
        &mut self,
        engine: &'static str,
        stamp: Option<u64>,
        list: impl FnOnce(&mut Vec<String>) -> Result<R>,
    ) {
        let (source, mut unread) = (format!("{engine}'s records"), Vec::new());
        match self.refreshed_cache(engine, stamp, list, &mut unread) {
            Ok(cache) => {
                let of_parts = cache.parts.iter().flat_map(|part| &part.problems);
                unread.extend(of_parts.cloned());
                self.caches.push((engine, cache));
            }
            Err(error) => unread.push(format!("cannot read {source}: {error}")),
        }
        self.problems.extend(warnings::abridged(&source, unread));
    }

    /// While `stamp` is unchanged the records are too, so they are not even listed.
    fn refreshed_cache<R: Records>(
        &mut self,
        engine: &str,
        stamp: Option<u64>,
        list: impl FnOnce(&mut Vec<String>) -> Result<R>,
        unlisted: &mut Vec<String>,
    ) -> Result<Cache> {
        let path = self.folder.join(engine);
        let loaded = Cache::load(&path).inspect_err(|cause| {
            let path = path.display();
            let said = format!("cannot read the cache {path}, so it is made again: {cause}");
            self.problems.push(said);
        });
        let is_lost = loaded.is_err();
        let mut cache = loaded.unwrap_or_default();
        if stamp.is_none() || stamp != cache.stamp || !cache.across(self.since).is_empty() {
            let records = list(unlisted)?;
            let has_changed = cache.refresh(&records)?;
            // What failed is tried again the next time, and so is reported again.
            let is_whole = unlisted.is_empty() && !cache.parts.iter().any(|part| part.has_failed);
            let stamp = stamp.filter(|_| is_whole);
            if is_lost || has_changed || stamp != cache.stamp {
                cache.stamp = stamp;
                let unsaved = cache.save(&path).err().map(|error| error.to_string());
                let unsaved = unsaved.filter(|said| !self.problems.contains(said));
                self.problems.extend(unsaved);
            }
            cache.read(&records, &cache.across(self.since), self.since)?;
        }
        Ok(cache)
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        let parts = self.caches.iter().flat_map(|(_, cache)| &cache.parts);
        parts
            .map(|part| part.conversation.as_str())
            .filter(|id| !id.is_empty())
    }

    /// Each call is in one line, however many logs hold a copy of it.
    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.caches.iter().flat_map(|(engine, cache)| {
            let sums = cache.sums().filter(|(_, sum)| sum.last >= self.since);
            sums.map(|(part, sum)| {
                let caller = &cache.callers[&sum.caller];
                Line {
                    engine,
                    conversation: &part.conversation,
                    title: &part.title,
                    agent: &caller.agent,
                    model: &caller.model,
                    at: Timestamp::from_millisecond(sum.last).unwrap_or_default(),
                    tally: &sum.tally,
                }
            })
        })
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn short_title(title: &str) -> String {
    text::abridge(&text::one_line(title), 80)
}
