//! Turns made in OpenCode itself, copied from its database. Only what is new is read.

mod lineage;
mod turn;

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{History, Places, Recording, SpanFile, find_database};
use crate::engine::opencode::database::{Database, Mark, Session};
use crate::error::{Context, Result};
use crate::team::Project;
use lineage::Lineage;

/// An interrupted ingest keeps its progress up to the last such batch.
const SESSIONS_AT_ONCE: usize = 500;

#[derive(Default, Serialize, Deserialize)]
struct Progress {
    mark: Option<Mark>,
    /// Sessions to read again, because a message can be completed without a new row.
    open: BTreeSet<String>,
}

struct Ingest<'a> {
    database: &'a Database,
    history: &'a mut History,
    now: Timestamp,
    /// Our own turns that began before this are either in the file or never will be.
    quiet: Option<Timestamp>,
}

/// A session that cannot be read is an error, but only after the others have been.
pub fn ingest(project: &Project) -> Result<()> {
    let Some(path) = find_database(project)? else {
        return Ok(());
    };
    let (database, file) = (Database::open(&path)?, SpanFile::of(project)?);
    let (mut history, _lock) = History::lock(&file)?;
    let quiet = Recording::quiet_moment(&file)?;
    history.write(History::catch_up)?;
    database.freeze()?;
    // Several projects can share one team, and so one index.
    let key = format!("{} in {}", project.root.display(), path.display());
    let sessions = changed_sessions(project, &database, history.note(&key)?)?;

    let (mut open, mut unread) = (BTreeSet::new(), None);
    for batch in sessions.chunks(SESSIONS_AT_ONCE) {
        history.write(|history| {
            let (database, now) = (&database, Timestamp::now());
            let mut ingest = Ingest {
                database,
                history,
                now,
                quiet,
            };
            for session in batch {
                let settled = ingest.session(session).unwrap_or_else(|error| {
                    unread.get_or_insert(error);
                    false
                });
                open.extend((!settled).then(|| session.id.clone()));
            }
            Ok(())
        })?;
    }
    let mark = database.mark()?;
    history.set_note(&key, &Progress { mark, open })?;
    let outcome = unread.map_or(Ok(()), Err);
    outcome.context(|| format!("cannot take in every turn from {}", path.display()))
}

/// Oldest first, so that an original comes before its forks and a parent before its subagents.
fn changed_sessions(
    project: &Project,
    database: &Database,
    last: Progress,
) -> Result<Vec<Session>> {
    let moved = last.mark.map(|mark| database.sessions_after(&mark));
    let mut sessions = match moved.transpose()?.flatten() {
        Some(moved) => {
            let ids: BTreeSet<_> = moved.into_iter().chain(last.open).collect();
            let found = ids.iter().filter_map(|id| database.session(id).transpose());
            found.collect::<Result<_>>()?
        }
        None => database.sessions()?,
    };
    if !sessions.is_empty() {
        let places = Places::of(project)?;
        sessions.retain(|session| places.holds(&session.directory));
        sessions.sort_by_key(|session| session.created);
    }
    Ok(sessions)
}

impl Ingest<'_> {
    /// Whether nothing more is to come of the session without a new message.
    fn session(&mut self, session: &Session) -> Result<bool> {
        let turns = self
            .database
            .turns(&session.id, self.history.note(&session.id)?)?;
        let Some(last) = turns.last() else {
            return Ok(true);
        };
        let lineage = Lineage::of(self.database, session)?;
        let (mut spans, mut unsettled) = (Vec::new(), None);
        for turn in &turns {
            if !self.turn(&lineage, turn, std::ptr::eq(turn, last), &mut spans)? {
                unsettled.get_or_insert(turn.began);
            }
        }
        if !spans.is_empty() {
            self.history.file.append(&spans)?;
            self.history.catch_up()?;
        }
        // The last turn is read once more with the next, in case it went on after all.
        let from = unsettled.unwrap_or(last.began);
        self.history.set_note(&session.id, &from)?;
        Ok(unsettled.is_none())
    }
}
