//! The search index: a cache in the user's folder that may be deleted at any time.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, Row, params};
use serde_json::json;

use super::passage::{Passage, passages};
use super::query;
use super::source::{self, Kind, LogFile};
use crate::error::{Context, Error, Result};
use crate::sys::lock::Lock;
use crate::sys::{files, ids, paths};
use crate::team::Member;

/// Part of the file's name. Raise it when the schema, or the way files are split, changes.
const VERSION: u32 = 1;

const SCHEMA: &str = "
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS source (key TEXT PRIMARY KEY, stamp TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS passage (
        number INTEGER PRIMARY KEY, source TEXT NOT NULL, digest TEXT NOT NULL, id TEXT, path TEXT,
        line INTEGER, title TEXT, date TEXT, standing INTEGER, text TEXT);
    CREATE INDEX IF NOT EXISTS passage_source ON passage (source);
    CREATE INDEX IF NOT EXISTS passage_standing ON passage (date) WHERE standing;
    CREATE VIRTUAL TABLE IF NOT EXISTS search USING fts5 (title, text, content = '',
        contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2');";

const COLUMNS: &str = "id, path, line, title, date, standing, text, source";

/// Marks the key of a log file that only a fetched base has.
const BASE: &str = "base:";
/// A long query is cut to this many of its rarest terms.
const MAX_TERMS: usize = 32;
/// A term in at most this many passages is never dropped as too common.
const ALWAYS_SCORED: u32 = 1000;
/// How many more passages than asked for are weighed by author and checked for repeats.
const SPARE_CANDIDATES: usize = 200;

pub struct Search<'a> {
    pub query: &'a str,
    /// Whose own notes count for more.
    pub member: Option<&'a Member>,
    pub base_logs: &'a [LogFile],
    pub limit: usize,
}

#[derive(Debug)]
pub struct Found {
    /// Every standing rule: those that match first, then the newest.
    pub standing: Vec<Passage>,
    /// Best first.
    pub matches: Vec<Passage>,
}

/// Brings the index of the team in `team` up to date, and searches it.
pub fn find(team: &Path, search: &Search) -> Result<Found> {
    read(team, search.base_logs, |index, current| {
        index.search(search, current)
    })
}

/// How many decisions there are besides the standing rules, and those that `choose` then wants,
/// counted from the newest. Members' own notes are left out.
pub fn newest(team: &Path, choose: impl Fn(usize) -> Range<usize>) -> Result<(usize, Found)> {
    read(team, &[], |index, _| index.newest(&choose))
}

fn read<T>(
    team: &Path,
    base_logs: &[LogFile],
    query: impl Fn(&Index, &HashSet<String>) -> rusqlite::Result<T>,
) -> Result<T> {
    let path = path_for(team)?;
    let attempt = |connection: rusqlite::Result<Connection>| -> Result<T, Failure> {
        let index = Index(connection?);
        index.0.execute_batch(SCHEMA)?;
        Ok(query(&index, &index.refresh(team, base_logs)?)?)
    };
    let on_disk = lock(&path).map(|_lock| match attempt(Connection::open(&path)) {
        Err(Failure::Index(error)) if is_damage(&error) => {
            tracing::warn!("rebuilding the damaged index {}: {error}", path.display());
            if let Err(error) = files::remove(&path) {
                tracing::warn!("cannot remove the damaged index: {error}");
            }
            attempt(Connection::open(&path))
        }
        outcome => outcome,
    });
    let outcome = match on_disk {
        Some(Err(Failure::Index(error))) => {
            tracing::warn!("indexing in memory, as {} failed: {error}", path.display());
            attempt(Connection::open_in_memory())
        }
        Some(outcome) => outcome,
        None => attempt(Connection::open_in_memory()),
    };
    let found = outcome.map_err(|failure| match failure {
        Failure::Index(error) => error.into(),
        Failure::TeamFile(error) => error,
    });
    found.context(|| "cannot search the team's memory")
}

enum Failure {
    Index(rusqlite::Error),
    /// No new index would help, so the present one is kept.
    TeamFile(Error),
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        Self::Index(error)
    }
}

/// Whether the fault is in the index's content, and not in the disk or the file's permissions.
fn is_damage(error: &rusqlite::Error) -> bool {
    use rusqlite::ErrorCode::{
        CannotOpen, DatabaseBusy, DiskFull, PermissionDenied, ReadOnly, SystemIoFailure,
    };
    !matches!(
        error.sqlite_error_code(),
        Some(CannotOpen | DatabaseBusy | DiskFull | PermissionDenied | ReadOnly | SystemIoFailure)
    )
}

/// The lock of the index at `path`. Without it, a search builds a slower index in memory.
fn lock(path: &Path) -> Option<Lock> {
    let path = path.with_extension("lock");
    match Lock::try_acquire(&path) {
        Ok(Some(lock)) => Some(lock),
        Ok(None) => Lock::acquire(&path)
            .inspect_err(|error| {
                tracing::warn!("indexing in memory, as the index is busy: {error}");
            })
            .ok(),
        // Usual in a sandbox, where the home folder is read-only.
        Err(error) => {
            tracing::info!("indexing in memory, as no index can be written: {error}");
            None
        }
    }
}

/// Deletes the index, and with it every copy of text that the files no longer hold.
pub fn forget(team: &Path) -> Result<()> {
    let path = path_for(team)?;
    if !path.exists() {
        return Ok(());
    }
    let _lock = Lock::acquire(&path.with_extension("lock"))?;
    files::remove(&path)
}

fn path_for(team: &Path) -> Result<PathBuf> {
    let name = format!("{}-v{VERSION}.db", paths::key_for(team));
    Ok(paths::user_dir()?.join("index").join(name))
}

struct Index(Connection);

impl Index {
    /// Indexes the files that have changed, and returns the keys of all that exist now.
    fn refresh(&self, team: &Path, base_logs: &[LogFile]) -> Result<HashSet<String>, Failure> {
        let transaction = self.0.unchecked_transaction()?;
        let mut statement = self.0.prepare("SELECT key, stamp FROM source")?;
        let rows = statement.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let mut unseen: HashMap<String, String> = rows.collect::<Result<_, _>>()?;
        let mut current = HashSet::new();
        for file in source::list(team).map_err(Failure::TeamFile)? {
            if unseen.remove(&file.path).as_ref() != Some(&file.stamp) {
                let text = files::read_text(&team.join(&file.path)).map_err(Failure::TeamFile)?;
                let passages = passages(&file.path, file.kind, &text.unwrap_or_default());
                self.replace(&file.path, &file.stamp, &passages)?;
            }
            current.insert(file.path);
        }
        for log in base_logs {
            let path = format!("log/{}", log.name);
            let key = format!("{BASE}{path}");
            if current.contains(&path) || Kind::of(&path).is_none() {
                continue;
            }
            if unseen.remove(&key).as_ref() != Some(&log.version) {
                self.replace(&key, &log.version, &passages(&path, Kind::Log, &log.text))?;
            }
            current.insert(key);
        }
        // A search without a base leaves the base's files for the next one that has it.
        unseen.retain(|key, _| !(base_logs.is_empty() && key.starts_with(BASE)));
        for key in unseen.keys() {
            self.replace(key, "", &[])?;
            self.run("DELETE FROM source WHERE key = ?", [key])?;
        }
        transaction.commit()?;
        Ok(current)
    }

    /// Indexes only the passages that are new, so one more decision in a large file is cheap.
    fn replace(&self, key: &str, stamp: &str, passages: &[Passage]) -> rusqlite::Result<()> {
        let sql = "SELECT digest, number FROM passage WHERE source = ?";
        let mut statement = self.0.prepare_cached(sql)?;
        let rows = statement.query_map([key], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let mut gone: HashMap<String, i64> = rows.collect::<Result<_, _>>()?;
        let mut seen = HashSet::new();
        for passage in passages {
            let identity = json!([passage.id, passage.date, passage.standing, passage.text]);
            let digest = ids::digest(identity.to_string(), 24);
            if let Some(number) = gone.remove(&digest) {
                let sql = "UPDATE passage SET line = ? WHERE number = ?";
                self.run(sql, params![passage.line, number])?;
            } else if !seen.contains(&digest) {
                self.insert(key, &digest, passage)?;
            }
            seen.insert(digest);
        }
        for number in gone.values() {
            self.run("DELETE FROM passage WHERE number = ?", [number])?;
            self.run("DELETE FROM search WHERE rowid = ?", [number])?;
        }
        self.run("REPLACE INTO source VALUES (?, ?)", [key, stamp])
    }

    fn insert(&self, key: &str, digest: &str, passage: &Passage) -> rusqlite::Result<()> {
        let Passage {
            id,
            path,
            line,
            title,
            date,
            standing,
            text,
        } = passage;
        self.run(
            "INSERT INTO passage VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![key, digest, id, path, line, title, date, standing, text],
        )?;
        self.run(
            "INSERT INTO search (rowid, title, text) VALUES (last_insert_rowid(), ?, ?)",
            [query::searchable(title), query::searchable(text)],
        )
    }

    fn run(&self, sql: &str, values: impl rusqlite::Params) -> rusqlite::Result<()> {
        self.0.prepare_cached(sql)?.execute(values)?;
        Ok(())
    }

    fn search(&self, search: &Search, current: &HashSet<String>) -> rusqlite::Result<Found> {
        let mut ranked = self.ranked(search, current)?;
        let mut standing: Vec<_> = ranked.extract_if(.., |found| found.standing).collect();
        standing.extend(self.select("standing ORDER BY date DESC, line")?);
        let mut seen = HashSet::new();
        let mut is_new = |found: &Passage| seen.insert((found.title.clone(), found.text.clone()));
        standing.retain(&mut is_new);
        let matches = ranked
            .into_iter()
            .filter(is_new)
            .take(search.limit)
            .collect();
        Ok(Found { standing, matches })
    }

    fn newest(&self, choose: impl Fn(usize) -> Range<usize>) -> rusqlite::Result<(usize, Found)> {
        let decided =
            format!("NOT standing AND source NOT GLOB 'agents/*' AND source NOT GLOB '{BASE}*'");
        let sql = format!("SELECT count(*) FROM passage WHERE {decided}");
        let count: u32 = self.0.query_row(&sql, [], |row| row.get(0))?;
        let Range { start, end } = choose(count as usize);
        let order = format!(
            "ORDER BY date DESC, path DESC, line LIMIT {start}, {}",
            end - start
        );
        let found = Found {
            standing: self.select("standing ORDER BY date DESC, line")?,
            matches: self.select(&format!("{decided} {order}"))?,
        };
        Ok((count as usize, found))
    }

    fn select(&self, condition: &str) -> rusqlite::Result<Vec<Passage>> {
        let sql = format!("SELECT {COLUMNS} FROM passage WHERE {condition}");
        let mut statement = self.0.prepare(&sql)?;
        statement.query_map([], passage_of)?.collect()
    }

    fn ranked(&self, search: &Search, current: &HashSet<String>) -> rusqlite::Result<Vec<Passage>> {
        let expression = self.rarest(query::terms(search.query))?.join(" OR ");
        if expression.is_empty() {
            return Ok(Vec::new());
        }
        let mut statement = self.0.prepare(&format!(
            "SELECT {COLUMNS}, score FROM passage JOIN (
                SELECT rowid, bm25(search, 3.0, 1.0) AS score FROM search WHERE search MATCH ?
                ORDER BY score LIMIT ?) AS best ON best.rowid = number"
        ))?;
        let candidates = u32::try_from(search.limit.saturating_add(SPARE_CANDIDATES));
        let mut rows = statement.query(params![expression, candidates.unwrap_or(u32::MAX)])?;
        let mut scored = Vec::new();
        while let Some(row) = rows.next()? {
            if current.contains(&row.get::<_, String>("source")?) {
                let passage = passage_of(row)?;
                let score = -row.get::<_, f64>("score")? * weight(&passage.path, search.member);
                scored.push((score, passage));
            }
        }
        scored.sort_by(|(a, first), (b, second)| {
            let newer = second.date.cmp(&first.date);
            let place = (&first.path, first.line).cmp(&(&second.path, second.line));
            b.total_cmp(a).then(newer).then(place)
        });
        Ok(scored.into_iter().map(|(_, passage)| passage).collect())
    }

    /// The terms worth searching for. BM25 gives no weight to one that over half of the passages
    /// have, yet would score each of them for it: it is searched only if no other term is found.
    fn rarest(&self, terms: Vec<String>) -> rusqlite::Result<Vec<String>> {
        let sql = "SELECT count(*) FROM passage";
        let passages: u32 = self.0.query_row(sql, [], |row| row.get(0))?;
        let too_many = (passages / 2).max(ALWAYS_SCORED) + 1;
        let sql = "SELECT count(*) FROM (SELECT 1 FROM search WHERE search MATCH ? LIMIT ?)";
        let mut statement = self.0.prepare(sql)?;
        let mut counted = Vec::new();
        for term in terms {
            let count: u32 = statement.query_row(params![term, too_many], |row| row.get(0))?;
            counted.extend((count > 0).then_some((count, term)));
        }
        if counted.iter().any(|(count, _)| *count < too_many) {
            counted.retain(|(count, _)| *count < too_many);
        }
        counted.sort_by_key(|(count, _)| *count);
        let rarest = counted.into_iter().take(MAX_TERMS);
        Ok(rarest.map(|(_, term)| term).collect())
    }
}

/// Decisions bind everyone; notes matter most to the member who wrote them.
fn weight(path: &str, member: Option<&Member>) -> f64 {
    let author = path.strip_prefix("agents/");
    match author.and_then(|rest| rest.split('/').next()) {
        Some(author) if member.is_some_and(|member| member.is_called(author)) => 1.2,
        Some(_) => 0.7,
        None => 1.0,
    }
}

fn passage_of(row: &Row) -> rusqlite::Result<Passage> {
    Ok(Passage {
        id: row.get("id")?,
        path: row.get("path")?,
        line: row.get("line")?,
        title: row.get("title")?,
        date: row.get("date")?,
        standing: row.get("standing")?,
        text: row.get("text")?,
    })
}
