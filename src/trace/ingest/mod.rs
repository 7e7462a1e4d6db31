//! Turns made in OpenCode itself, copied from its databases. Only what is new is read.

mod lineage;
mod turn;

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{History, ProjectDirs, Recording, Span, SpanFile, find_databases, warnings};
use crate::engine::opencode::database::{self, Database, Mark, Session, Source};
use crate::error::Result;
use crate::team::Project;
use lineage::Lineage;

/// An interrupted ingest keeps its progress up to the last such batch.
const SESSIONS_AT_ONCE: usize = 500;

#[derive(Default, Serialize, Deserialize)]
struct Progress {
    mark: Option<Mark>,
    /// Sessions to read again, because a message can be completed without a new row.
    open: BTreeSet<String>,
    /// Sessions to read again in full, so that their damage is reported until it is repaired.
    damaged: BTreeSet<String>,
}

struct Ingest<'a> {
    database: &'a Database,
    history: &'a mut History,
    now: Timestamp,
    /// When no turn of this program's was being recorded. One that began earlier is in the file, or never will be.
    quiet: Option<Timestamp>,
    progress: Progress,
    warnings: Vec<String>,
}

/// Gives a warning for what cannot be read, here or in the file of spans. It fails only if spans
/// cannot be kept.
pub fn ingest(project: &Project) -> Result<Vec<String>> {
    let (mut sources, mut problems) = (Vec::new(), Vec::new());
    for file in find_databases(project) {
        for source in file.map_or_else(|error| vec![Err(error)], |it| database::sources(&it)) {
            match source {
                Ok(source) => sources.push(source),
                Err(error) => problems.push(error.to_string()),
            }
        }
    }
    let file = SpanFile::of(project)?;
    if sources.is_empty() {
        problems.extend(History::open(project)?.warnings()?);
        return Ok(problems);
    }
    let (mut history, _lock) = History::lock(&file)?;
    let quiet = Recording::quiet_moment(&file)?;
    history.begin()?;
    history.catch_up()?;
    history.commit()?;
    for source in &sources {
        let unread = ingest_source(project, source, &mut history, quiet)?;
        problems.extend(warnings::abridged("OpenCode's records", unread));
    }
    problems.extend(history.warnings()?);
    Ok(problems)
}

fn ingest_source(
    project: &Project,
    source: &Source,
    history: &mut History,
    quiet: Option<Timestamp>,
) -> Result<Vec<String>> {
    // Several projects can share one team, and so one index.
    let key = format!("{} from {}", project.root.display(), source.name());
    let last: Progress = history.note(&key)?;
    let listed = source.open().and_then(|database| {
        let sessions = changed_sessions(project, &database, &last)?;
        Ok((database.mark()?, sessions, database))
    });
    let (mark, sessions, database) = match listed {
        Ok(listed) => listed,
        Err(error) => return Ok(vec![source.blame(error).to_string()]),
    };
    let mut ingest = Ingest {
        database: &database,
        history,
        now: Timestamp::now(),
        quiet,
        progress: Progress {
            mark,
            ..Progress::default()
        },
        warnings: Vec::new(),
    };
    ingest.note_damage();
    for batch in sessions.chunks(SESSIONS_AT_ONCE) {
        ingest.history.begin()?;
        for session in batch {
            ingest.session(session, last.damaged.contains(&session.id))?;
        }
        ingest.history.commit()?;
    }
    ingest.history.set_note(&key, &ingest.progress)?;
    Ok(ingest.warnings)
}

/// Oldest first, so that an original comes before its forks and a parent before its subagents.
fn changed_sessions(
    project: &Project,
    database: &Database,
    last: &Progress,
) -> Result<Vec<Session>> {
    let moved = last.mark.as_ref().map(|mark| database.sessions_after(mark));
    let mut sessions = match moved.transpose()?.flatten() {
        Some(moved) => {
            let ids: BTreeSet<_> = last.open.union(&last.damaged).chain(&moved).collect();
            let found = ids.iter().filter_map(|id| database.session(id).transpose());
            found.collect::<Result<_>>()?
        }
        None => database.sessions()?,
    };
    if !sessions.is_empty() {
        let dirs = ProjectDirs::of(project)?;
        sessions.retain(|session| dirs.holds(&session.directory));
        sessions.sort_by_key(|session| session.created);
    }
    Ok(sessions)
}

/// What one reading of a session found.
#[derive(Default)]
struct Reading {
    spans: Vec<Span>,
    /// The start of the turn at which the next reading begins.
    next: i64,
    /// Whether the session may still change without gaining a message.
    is_open: bool,
}

impl Ingest<'_> {
    fn session(&mut self, session: &Session, was_damaged: bool) -> Result<()> {
        let key = format!("{} of {}", session.id, self.database.source.name());
        let from = match was_damaged {
            true => 0,
            false => self.history.note(&key)?,
        };
        let reading = self.read(session, from, was_damaged);
        self.note_damage();
        match reading {
            Ok(reading) => {
                self.history.append(&reading.spans)?;
                self.history.set_note(&key, &reading.next)?;
                let open = reading.is_open.then(|| session.id.clone());
                self.progress.open.extend(open);
            }
            Err(error) => {
                let error = error.context(format!("conversation {}", session.id));
                let error = self.database.source.blame(error);
                self.warnings.push(error.to_string());
                self.progress.damaged.insert(session.id.clone());
            }
        }
        Ok(())
    }

    fn note_damage(&mut self) {
        for row in self.database.take_damage() {
            self.progress.damaged.insert(row.session);
            self.warnings.push(row.warning);
        }
    }

    fn read(&mut self, session: &Session, from: i64, was_damaged: bool) -> Result<Reading> {
        let turns = self.database.turns(&session.id, from)?;
        let Some(last) = turns.last() else {
            return Ok(Reading {
                next: from,
                ..Reading::default()
            });
        };
        let lineage = Lineage::of(self.database, session)?;
        let (mut spans, mut unsettled) = (Vec::new(), None);
        for turn in &turns {
            if !self.turn(&lineage, turn, std::ptr::eq(turn, last), &mut spans)? {
                unsettled.get_or_insert(turn.began);
            }
            // The damage may be in the text of a call that the file has, which is not read otherwise.
            if was_damaged {
                self.database.prompt(turn)?;
                let mut replies = turn.replies.iter();
                replies.try_for_each(|reply| self.database.call(reply).map(drop))?;
            }
        }
        self.note_damage();
        // In a damaged session, an unreadable call would be counted again as an unlisted one.
        if unsettled.is_none() && !self.progress.damaged.contains(&session.id) {
            self.unlisted_calls(&lineage, &mut spans)?;
        }
        let awaits_title = session.title.is_empty() && !self.is_long_ago(session.updated);
        Ok(Reading {
            spans,
            // The last turn is read once more with the next, in case it went on after all.
            next: unsettled.unwrap_or(last.began),
            is_open: unsettled.is_some() || awaits_title,
        })
    }
}
