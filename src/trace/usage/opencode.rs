//! The calls in OpenCode's database, a session at a time. Only the table `message` is scanned.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, params};
use serde::Deserialize;

use super::sums::{Adder, Call};
use super::{Records, hash, short_title};
use crate::engine::opencode::database::{Database, Session};
use crate::engine::{Tokens, UNKNOWN_MODEL};
use crate::error::{Context, Result};
use crate::team::Project;
use crate::trace::{Places, find_database};

/// How a user's message begins. It may go on with whole diffs.
const FROM_USER: &[u8] = br#"{"role":"user""#;
/// Far more than a session's time of update has been seen to lag behind its messages.
const LAG_MILLISECONDS: i64 = 60 * 60 * 1000;
/// Some file systems keep times no finer than this, so a later write could leave the same one.
const SETTLED: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Sessions {
    path: PathBuf,
    /// Oldest first.
    sessions: Vec<Session>,
    /// For each, the place of the session that a person started.
    roots: Vec<usize>,
    marks: Vec<u64>,
}

#[derive(Deserialize)]
struct Message<'a> {
    role: &'a str,
    #[serde(borrow, default)]
    agent: Cow<'a, str>,
    /// What older versions called the agent.
    #[serde(borrow, default)]
    mode: Cow<'a, str>,
    #[serde(borrow, default, rename = "providerID")]
    provider: Cow<'a, str>,
    #[serde(borrow, default, rename = "modelID")]
    model: Cow<'a, str>,
    #[serde(default)]
    cost: f64,
    tokens: Option<crate::engine::opencode::wire::Usage>,
}

pub fn is_in_database(project: &Project, session: &str) -> bool {
    let look = || {
        let database = Database::open(&find_database(project).ok()??).ok()?;
        let sql = "SELECT 1 FROM session WHERE id = ?";
        database
            .connection()
            .query_one(sql, [session], |_| Ok(()))
            .ok()
    };
    look().is_some()
}

/// Changes whenever the database does. `None` if it was written to just now.
pub fn stamp(database: &Path, places: &Places) -> Option<u64> {
    let mut log = database.canonicalize().ok()?.into_os_string();
    log.push("-wal");
    let mut facts = Vec::new();
    for file in [database, Path::new(&log)] {
        // A reader leaves an empty log behind.
        if let Some(found) = file.metadata().ok().filter(|found| found.len() > 0) {
            let written = found.modified().ok()?;
            written.elapsed().ok().filter(|age| *age > SETTLED)?;
            facts.push((file, found.len(), written));
        }
    }
    Some(hash((facts, places.roots().collect::<Vec<_>>())))
}

impl Sessions {
    pub fn of(path: Option<PathBuf>, places: &Places) -> Result<Self> {
        let Some(path) = path else {
            return Ok(Self::default());
        };
        let database = Database::open(&path)?;
        let _one_view = database.connection().unchecked_transaction()?;
        let mut sessions = database.sessions()?;
        sessions.retain(|session| places.holds(&session.directory));
        let roots = roots(&sessions);
        let mark = |(session, root): (&Session, &usize)| {
            let change = match session.change {
                None => last_write(database.connection(), session)?,
                counted => counted,
            };
            let root = &sessions[*root];
            Ok(hash((
                &session.id,
                change,
                session.updated,
                &root.id,
                &root.title,
            )))
        };
        let marks = sessions
            .iter()
            .zip(&roots)
            .map(mark)
            .collect::<Result<_>>()?;
        Ok(Self {
            path,
            sessions,
            roots,
            marks,
        })
    }

    fn read(&self, connection: &Connection, place: usize, adder: &mut Adder) -> Result<()> {
        let (session, root) = (&self.sessions[place], &self.sessions[self.roots[place]]);
        adder.part.conversation.clone_from(&root.id);
        adder.part.title = short_title(&root.title);
        let sql =
            "SELECT time_created, data FROM message WHERE session_id = ? ORDER BY time_created";
        let mut query = connection.prepare_cached(sql)?;
        let mut rows = query.query([&session.id])?;
        let mut elsewhere = None;
        while let Some(row) = rows.next()? {
            let (at, data) = (row.get(0)?, row.get_ref(1)?.as_bytes()?);
            if session.inherited(at) && elsewhere.is_none() {
                elsewhere = Some(self.originals(connection, place, at, adder)?);
            }
            let is_copy = |times: &HashSet<i64>| session.inherited(at) && times.contains(&at);
            if !data.starts_with(FROM_USER) && !elsewhere.as_ref().is_some_and(is_copy) {
                add_message(at, data, adder);
            }
        }
        Ok(())
    }

    /// The times of all messages in the older sessions that begin as this fork does, at `first`.
    /// What they no longer have, as one was deleted, counts for the fork.
    fn originals(
        &self,
        connection: &Connection,
        fork: usize,
        first: i64,
        adder: &mut Adder,
    ) -> Result<HashSet<i64>> {
        let sql = "SELECT time_created FROM message WHERE session_id = ?1
                   AND EXISTS (SELECT 1 FROM message WHERE session_id = ?1 AND time_created = ?2)";
        let (mut query, mut times) = (connection.prepare_cached(sql)?, HashSet::new());
        let older = self.sessions[..fork].iter().zip(&self.marks);
        for (session, mark) in
            older.filter(|(it, _)| it.updated >= first.saturating_sub(LAG_MILLISECONDS))
        {
            let found = query.query_map(params![session.id, first], |row| row.get(0))?;
            let found: Vec<i64> = found.collect::<Result<_, _>>()?;
            adder.part.relies_on.extend(found.first().map(|_| mark));
            times.extend(found);
        }
        Ok(times)
    }
}

impl Records for Sessions {
    fn marks(&self) -> Vec<u64> {
        self.marks.clone()
    }

    fn reader(&self) -> Result<impl FnMut(usize, &mut Adder) -> Result<()>> {
        let database = Database::open(&self.path)?;
        // One lock for all of its queries, held until the connection closes.
        database.connection().execute_batch("BEGIN")?;
        Ok(move |place: usize, adder: &mut Adder| {
            let read = self.read(database.connection(), place, adder);
            read.context(|| format!("cannot read OpenCode's database {}", self.path.display()))
        })
    }
}

fn add_message(at: i64, data: &[u8], adder: &mut Adder) {
    let parsed = str::from_utf8(data)
        .ok()
        .map(serde_json::from_str::<Message>);
    let Some(Ok(message)) = parsed else {
        return adder.add(&Call {
            at,
            agent: UNKNOWN_MODEL,
            provider: UNKNOWN_MODEL,
            model: UNKNOWN_MODEL,
            ..Call::default()
        });
    };
    if message.role == "assistant" {
        adder.add(&Call {
            identity: None,
            is_copy: false,
            at,
            agent: if message.agent.is_empty() {
                &message.mode
            } else {
                &message.agent
            },
            provider: &message.provider,
            model: &message.model,
            tokens: message.tokens.as_ref().map(Tokens::from),
            // OpenCode gives 0 for a model whose price it does not know.
            cost: Some(message.cost).filter(|cost| *cost > 0.0),
        });
    }
}

/// A parent is older than its subagents, so its root is known by then.
fn roots(sessions: &[Session]) -> Vec<usize> {
    let mut known = HashMap::with_capacity(sessions.len());
    let mut roots = Vec::new();
    for (place, session) in sessions.iter().enumerate() {
        let parent = session.parent.as_ref().and_then(|id| known.get(id));
        roots.push(parent.copied().unwrap_or(place));
        known.insert(&session.id, roots[place]);
    }
    roots
}

fn last_write(connection: &Connection, session: &Session) -> Result<Option<i64>> {
    let sql =
        "SELECT time_updated FROM message WHERE session_id = ? ORDER BY time_created DESC LIMIT 1";
    let mut query = connection.prepare_cached(sql)?;
    Ok(query
        .query_row([&session.id], |row| row.get(0))
        .optional()?)
}
