//! The calls in OpenCode's databases, a session at a time.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::sums::{Adder, Call};
use super::{Records, hash, short_title};
use crate::engine::opencode::database::{self, Charge, Database, Session, Source, Total};
use crate::error::Result;
use crate::team::Project;
use crate::trace::{ProjectDirs, find_databases};

/// Far more than a session's time of update has been seen to lag behind its messages.
const LAG_MILLISECONDS: i64 = 60 * 60 * 1000;
/// Some file systems round times to this, so a file any newer could change and keep its time.
const TIME_RESOLUTION: Duration = Duration::from_secs(2);
const MAX_DEPTH: usize = 32;

#[derive(Default)]
pub struct Sessions {
    sources: Vec<Source>,
    /// Oldest first. A session that OpenCode 1 and 2 both have is here twice, with different messages.
    listed: Vec<Listed>,
}

struct Listed {
    session: Session,
    /// An index of [`Sessions::sources`].
    source: usize,
    /// Whether it is in a task's checkout.
    is_of_task: bool,
    /// The index of the session that a person or a task started.
    root: usize,
    fingerprint: u64,
}

pub fn is_in_database(project: &Project, session: &str) -> bool {
    let files = find_databases(project).into_iter().flatten();
    let mut sources = files.flat_map(|file| database::sources(&file)).flatten();
    sources.any(|source| {
        source
            .open()
            .is_ok_and(|it| matches!(it.session(session), Ok(Some(_))))
    })
}

/// Changes whenever a database does. `None` if one was written to just now.
pub fn stamp(databases: &[PathBuf], dirs: &ProjectDirs) -> Option<u64> {
    let mut facts = Vec::new();
    for database in databases {
        let mut log = database.canonicalize().ok()?.into_os_string();
        log.push("-wal");
        for file in [database, Path::new(&log)] {
            // Merely reading a database can leave an empty write-ahead log.
            if let Some(found) = file.metadata().ok().filter(|found| found.len() > 0) {
                let written = found.modified().ok()?;
                if written.elapsed().ok()? <= TIME_RESOLUTION {
                    return None;
                }
                facts.push((file.to_owned(), found.len(), written));
            }
        }
    }
    Some(hash((facts, dirs.roots().collect::<Vec<_>>())))
}

impl Sessions {
    pub fn of(files: &[PathBuf], dirs: &ProjectDirs, problems: &mut Vec<String>) -> Self {
        let mut all = Self::default();
        for source in files.iter().flat_map(|file| database::sources(file)) {
            match source.and_then(|it| all.list(&it, dirs).map_err(|error| it.blame(error))) {
                Ok(damage) => problems.extend(damage),
                Err(error) => problems.push(error.to_string()),
            }
        }
        all.listed.sort_by_key(|listed| listed.session.created);
        all.link();
        all
    }

    /// Gives a warning for each session that cannot be read.
    fn list(&mut self, source: &Source, dirs: &ProjectDirs) -> Result<Vec<String>> {
        let (database, mut listed) = (source.open()?, Vec::new());
        let name = hash(source.name());
        for session in database.sessions()? {
            if !dirs.holds(&session.directory) {
                continue;
            }
            let change = match session.change {
                None => database.last_write(&session.id)?,
                counted => counted,
            };
            listed.push(Listed {
                fingerprint: hash((name, &session.id, change, session.updated)),
                source: self.sources.len(),
                is_of_task: dirs.is_checkout(&session.directory),
                root: 0,
                session,
            });
        }
        self.listed.append(&mut listed);
        self.sources.push(source.clone());
        let damage = database.take_damage().into_iter();
        Ok(damage.map(|row| row.warning).collect())
    }

    /// Finds each session's root, and makes its fingerprint cover what its sums take from other sessions.
    fn link(&mut self) {
        // Of a session that both versions have: the index of version 2's, and a fingerprint of both.
        let mut known = HashMap::<&str, (usize, u64)>::with_capacity(self.listed.len());
        for (index, listed) in self.listed.iter().enumerate() {
            let entry = known.entry(&listed.session.id).or_default();
            *entry = (index, entry.1 ^ listed.fingerprint);
        }
        let parent = |index: &usize| {
            let id = self.listed[*index].session.parent.as_deref()?;
            Some(known.get(id)?.0)
        };
        let link = |listed: &Listed| {
            let (index, both) = known[listed.session.id.as_str()];
            let line = std::iter::successors(Some(index), parent);
            let root = line.take(MAX_DEPTH).last().unwrap_or(index);
            let Session { id, title, .. } = &self.listed[root].session;
            (root, hash((listed.fingerprint, both, id, title)))
        };
        let links: Vec<_> = self.listed.iter().map(link).collect();
        for (listed, link) in self.listed.iter_mut().zip(links) {
            (listed.root, listed.fingerprint) = link;
        }
    }

    fn read(&self, databases: &[Result<Database>], index: usize, adder: &mut Adder) -> Result<()> {
        let listed = &self.listed[index];
        let (session, root) = (&listed.session, &self.listed[listed.root].session);
        let database = databases[listed.source].as_ref().map_err(Clone::clone)?;
        let (mut own, mut copies) = (Total::default(), Vec::new());
        database.charges(&session.id, &mut |at, charge| {
            if session.inherited(at) {
                copies.push((at, charge.clone().into_owned()));
            } else {
                own.add(charge.tokens.unwrap_or_default(), charge.cost());
                add(at, charge, adder);
            }
        })?;
        // The ledger still has a task's calls when their conversation is gone.
        if let Some((first, _)) = copies.first().filter(|_| !listed.is_of_task) {
            let counted = self.originals(databases, index, *first, adder)?;
            for (at, charge) in copies.iter().filter(|(at, _)| !counted.contains(at)) {
                add(*at, charge, adder);
            }
        }
        let total = database.total(&session.id)?;
        let damage = database.take_damage();
        // A damaged call is counted already, as unmeasured.
        if let Some(rest) = total.and_then(|it| it.beyond(&own).filter(|_| damage.is_empty())) {
            add(session.created, &rest, adder);
        }
        adder.part.problems = damage.into_iter().map(|row| row.warning).collect();
        adder.part.conversation.clone_from(&root.id);
        adder.part.title = short_title(&root.title);
        Ok(())
    }

    /// The times of the messages in the sessions that this fork copied, which are those with a call
    /// at `first`. A copied call that is not among them has lost its original, and counts for the fork.
    fn originals(
        &self,
        databases: &[Result<Database>],
        fork: usize,
        first: i64,
        adder: &mut Adder,
    ) -> Result<HashSet<i64>> {
        let mut times = HashSet::new();
        let is_recent = |it: &&Listed| it.session.updated >= first.saturating_sub(LAG_MILLISECONDS);
        for older in self.listed[..fork].iter().filter(is_recent) {
            let database = databases[older.source].as_ref().map_err(Clone::clone)?;
            let found = database.times_if_it_has(&older.session.id, first)?;
            let fingerprint = found.first().map(|_| older.fingerprint);
            adder.part.relies_on.extend(fingerprint);
            times.extend(found);
        }
        Ok(times)
    }
}

impl Records for Sessions {
    fn fingerprints(&self) -> Vec<u64> {
        self.listed.iter().map(|it| it.fingerprint).collect()
    }

    fn reader(&self) -> Result<impl FnMut(usize, &mut Adder)> {
        let databases: Vec<_> = self.sources.iter().map(Source::open).collect();
        Ok(move |index: usize, adder: &mut Adder| {
            let Err(error) = self.read(&databases, index, adder) else {
                return;
            };
            let listed = &self.listed[index];
            // Drops the calls read so far, so that the ledger's record of this conversation counts instead.
            adder.finish(0);
            if let Ok(database) = &databases[listed.source] {
                _ = database.take_damage();
            }
            let error = error.context(format!("conversation {}", listed.session.id));
            adder.part.fail(&self.sources[listed.source].blame(error));
        })
    }
}

fn add(at: i64, charge: &Charge, adder: &mut Adder) {
    adder.add(&Call {
        at,
        agent: &charge.agent,
        provider: &charge.provider,
        model: &charge.model,
        tokens: charge.tokens,
        cost: charge.cost(),
        ..Call::default()
    });
}
