//! What the user's own conversations in this project used, from each engine's own records.
//!
//! Those records are large and mostly old. So each part of them, a session or a log file, is summed
//! once and read again only when its mark changes.

mod cache;
mod claude;
mod codex;
mod log_file;
mod opencode;
mod sums;
mod tally;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use jiff::Timestamp;

use super::{Places, find_database};
use crate::error::{Error, Result};
use crate::sys::{paths, text};
use crate::team::Project;
use cache::Shelf;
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
    shelves: Vec<(&'static str, Shelf)>,
    since: i64,
}

/// One engine's records of this project, as parts that can be summed alone.
trait Records: Sync {
    /// One for each part. It changes whenever the part does.
    fn marks(&self) -> Vec<u64>;

    /// Gives a function that adds up the part at a place in [`Self::marks`]. One is made per thread.
    fn reader(&self) -> Result<impl FnMut(usize, &mut sums::Adder) -> Result<()>>;
}

impl Conversations {
    /// Also gives what went wrong with the cache, which costs only time.
    pub fn read(project: &Project, since: Option<Timestamp>) -> Result<(Self, Vec<Error>)> {
        let since = since.map_or(i64::MIN, Timestamp::as_millisecond);
        let folder = paths::user_dir()?.join("usage");
        let folder = folder.join(paths::key_for(&project.root));
        let mut read = Self {
            shelves: Vec::new(),
            since,
        };
        let places = Places::of(project)?;
        let database = find_database(project)?;
        let stamp = database
            .as_ref()
            .and_then(|it| opencode::stamp(it, &places));
        let troubles = [
            read.add("opencode", &folder, stamp, || {
                opencode::Sessions::of(database, &places)
            })?,
            read.add("claude", &folder, None, || {
                claude::Logs::of(project, &places)
            })?,
            read.add("codex", &folder, None, || codex::Logs::of(project))?,
        ];
        Ok((read, troubles.into_iter().flatten().collect()))
    }

    /// While `stamp` stays the same, so do the records, and they need not even be listed.
    fn add<R: Records>(
        &mut self,
        engine: &'static str,
        folder: &Path,
        stamp: Option<u64>,
        list: impl FnOnce() -> Result<R>,
    ) -> Result<Option<Error>> {
        let path = folder.join(engine);
        let (mut shelf, mut trouble) = (Shelf::load(&path), None);
        if stamp.is_none() || stamp != shelf.stamp || !shelf.across(self.since).is_empty() {
            let records = list()?;
            if shelf.refresh(&records)? || stamp != shelf.stamp {
                shelf.stamp = stamp;
                trouble = shelf.save(&path).err();
            }
            shelf.read(&records, &shelf.across(self.since), self.since)?;
        }
        self.shelves.push((engine, shelf));
        Ok(trouble)
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        let parts = self.shelves.iter().flat_map(|(_, shelf)| &shelf.parts);
        parts
            .map(|part| part.conversation.as_str())
            .filter(|id| !id.is_empty())
    }

    /// Each call is in one line, however many logs hold a copy of it.
    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.shelves.iter().flat_map(|(engine, shelf)| {
            let sums = shelf.sums().filter(|(_, sum)| sum.last >= self.since);
            sums.map(|(part, sum)| {
                let caller = &shelf.callers[&sum.caller];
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
