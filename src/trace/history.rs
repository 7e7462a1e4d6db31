//! Finding traces in a file of any length, through an index that is kept beside it.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::file::INDEX;
use super::reader::{LineCounts, Position, Reader};
use super::span::CHAT;
use super::{Span, SpanFile, Trace};
use crate::engine::Tokens;
use crate::engine::opencode::database::Total;
use crate::error::{Context, Result};
use crate::sys::files;
use crate::sys::lock::Lock;
use crate::team::Project;

const POSITION: &str = "position";
const LINES: &str = "lines";

pub struct History {
    file: SpanFile,
    index: Connection,
    /// `None` while there is no file.
    reader: Option<Reader>,
    /// Why the index had to be made again.
    rebuilt: Option<String>,
}

/// The traces that meet every condition given.
#[derive(Debug, Default)]
pub struct Selection {
    /// This many of those that ended last.
    pub last: Option<usize>,
    /// Those that ended then or later.
    pub since: Option<Timestamp>,
    /// Those whose id begins with this.
    pub id: String,
}

/// A way to recognise a model call.
pub(super) enum CallName<'a> {
    Message(&'a str),
    /// By its start, which is all that a fork's copy shares with its original.
    Began(i64),
    /// As the first call of this session. Early versions of the Go tool kept no message id.
    FirstOf(&'a str),
}

impl CallName<'_> {
    fn text(&self) -> String {
        match self {
            Self::Message(id) => format!("m{id}"),
            Self::Began(time) => format!("t{time}"),
            Self::FirstOf(session) => format!("s{session}"),
        }
    }
}

impl History {
    /// Reads only the lines that are new since the last time.
    pub fn open(project: &Project) -> Result<Self> {
        let file = SpanFile::of(project)?;
        // In a read-only folder the index is built in memory, from the whole file each time.
        match file.exists().then(|| Self::lock(&file)) {
            Some(Ok((history, _lock))) => Ok(history),
            _ => Self::with_index(&file, Connection::open_in_memory()?),
        }
    }

    /// Only the holder of the lock may write to the index.
    pub(super) fn lock(file: &SpanFile) -> Result<(Self, Lock)> {
        file.make_folder()?;
        let lock = Lock::acquire(&file.beside("index.lock"))?;
        let path = file.beside(INDEX);
        let attempt = || Self::with_index(file, Connection::open(&path)?);
        let history = attempt().or_else(|damage| -> Result<Self> {
            files::remove(&path)?;
            let (path, cause) = (path.display(), damage.message);
            let mut history = attempt()?;
            history.rebuilt = Some(format!("cannot read {path}, so it was made again: {cause}"));
            Ok(history)
        });
        let history = history.context(|| format!("cannot update {}", path.display()))?;
        Ok((history, lock))
    }

    fn with_index(file: &SpanFile, index: Connection) -> Result<Self> {
        index.busy_timeout(Duration::from_secs(60))?;
        index.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32000; BEGIN")?;
        if !index.table_exists(None, "notes")? {
            index.execute_batch(include_str!("index.sql"))?;
        }
        let mut history = Self {
            file: file.clone(),
            index,
            reader: None,
            rebuilt: None,
        };
        history.catch_up()?;
        history.index.execute_batch("COMMIT")?;
        Ok(history)
    }

    pub(super) fn begin(&self) -> Result<()> {
        Ok(self.index.execute_batch("BEGIN")?)
    }

    pub(super) fn commit(&self) -> Result<()> {
        Ok(self.index.execute_batch("COMMIT")?)
    }

    pub(super) fn append(&mut self, spans: &[Span]) -> Result<()> {
        if !spans.is_empty() {
            self.file.append(spans)?;
            self.catch_up()?;
        }
        Ok(())
    }

    /// What could not be read of the file or its index.
    pub(super) fn warnings(&self) -> Result<Vec<String>> {
        let counts: LineCounts = self.note(LINES)?;
        let damage = counts.warning(&self.file.path());
        Ok(self.rebuilt.iter().cloned().chain(damage).collect())
    }

    pub(super) fn catch_up(&mut self) -> Result<()> {
        let known = self.position()?;
        let mut reader = self.file.read_from(&known)?;
        if reader.as_ref().map_or(0, Reader::offset) != known.offset {
            for table in ["lines", "traces", "calls", "totals", "notes"] {
                self.run(&format!("DELETE FROM {table}"), [])?;
            }
        }
        if let Some(reader) = &mut reader {
            while let Some((span, at)) = reader.next_span()? {
                self.index_span(&span, at.cast_signed())?;
            }
            self.set_note(POSITION, &reader.position()?)?;
            if reader.seen.lines > 0 {
                self.set_note(LINES, &self.note::<LineCounts>(LINES)?.and(reader.seen))?;
            }
        }
        self.reader = reader;
        Ok(())
    }

    fn index_span(&self, span: &Span, at: i64) -> Result<()> {
        let line = params![span.trace_id, span.span_id, at];
        self.run("REPLACE INTO lines VALUES (?, ?, ?)", line)?;
        self.run(
            "INSERT INTO traces VALUES (?1, ?2)
             ON CONFLICT DO UPDATE SET ended = ?2 WHERE ended < ?2",
            params![span.trace_id, span.end.max(span.start).as_millisecond()],
        )?;
        if span.name != CHAT || span.session_id.is_empty() && span.message_id.is_empty() {
            return Ok(());
        }
        self.name_call(&CallName::Began(span.start.as_millisecond()), at)?;
        match span.message_id.as_str() {
            "" => self.name_call(&CallName::FirstOf(&span.session_id), at)?,
            id => self.name_call(&CallName::Message(id), at)?,
        }
        // A call that is in the file twice is counted only the first time.
        if self.index.changes() > 0 {
            self.add_to_total(span)?;
        }
        Ok(())
    }

    fn add_to_total(&self, call: &Span) -> Result<()> {
        let sql = "INSERT INTO totals VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                   ON CONFLICT DO UPDATE SET input = input + ?2, output = output + ?3,
                     reasoning = reasoning + ?4, cache_read = cache_read + ?5,
                     cache_write = cache_write + ?6, dollars = dollars + ?7";
        let values = params![
            call.session_id,
            call.input_tokens as f64,
            call.output_tokens as f64,
            call.reasoning_tokens as f64,
            call.cache_read_tokens as f64,
            call.cache_write_tokens as f64,
            call.cost.unwrap_or_default(),
        ];
        self.run(sql, values)
    }

    /// What the session's calls in the file add up to.
    pub(super) fn total(&self, session: &str) -> Result<Total> {
        let sql = "SELECT * FROM totals WHERE session = ?";
        let total = self.index.prepare_cached(sql)?.query_row([session], |row| {
            let count = |column| row.get(column).map(|count: f64| count as u64);
            let tokens = Tokens {
                input: count(1)?,
                output: count(2)?,
                reasoning: count(3)?,
                cache_read: count(4)?,
                cache_write: count(5)?,
            };
            let dollars = row.get(6)?;
            Ok(Total { tokens, dollars })
        });
        Ok(total.optional()?.unwrap_or_default())
    }

    fn run(&self, sql: &str, values: impl Params) -> Result<()> {
        self.index.prepare_cached(sql)?.execute(values)?;
        Ok(())
    }

    fn first<T: FromSql>(&self, sql: &str, values: impl Params) -> Result<Option<T>> {
        let mut query = self.index.prepare_cached(sql)?;
        Ok(query.query_row(values, |row| row.get(0)).optional()?)
    }

    fn all<T: FromSql>(&self, sql: &str, values: impl Params) -> Result<Vec<T>> {
        let mut query = self.index.prepare_cached(sql)?;
        let found = query.query_map(values, |row| row.get(0))?;
        Ok(found.collect::<Result<_, _>>()?)
    }

    pub(super) fn note<T: DeserializeOwned + Default>(&self, key: &str) -> Result<T> {
        let value: Option<String> = self.first("SELECT value FROM notes WHERE key = ?", [key])?;
        Ok(value.map_or(Ok(T::default()), |value| serde_json::from_str(&value))?)
    }

    /// Writes nothing to the disk if the value is the same.
    pub(super) fn set_note(&self, key: &str, value: &impl Serialize) -> Result<()> {
        let sql = "INSERT INTO notes VALUES (?1, ?2)
                   ON CONFLICT DO UPDATE SET value = ?2 WHERE value != ?2";
        self.run(sql, [key, &serde_json::to_string(value)?])
    }

    pub(super) fn name_call(&self, name: &CallName, at: i64) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO calls VALUES (?, ?)";
        self.run(sql, params![name.text(), at])
    }

    /// The offset of the call's line.
    pub(super) fn call(&self, name: &CallName) -> Result<Option<i64>> {
        self.first("SELECT at FROM calls WHERE name = ?", [name.text()])
    }

    pub(super) fn span_at(&mut self, at: i64) -> Result<Option<Span>> {
        let Some(reader) = &mut self.reader else {
            return Ok(None);
        };
        reader.go_to(at.cast_unsigned())?;
        Ok(reader.next_span()?.map(|(span, _)| span))
    }

    /// Whether the file's newest line for this span equals `span`.
    pub(super) fn has(&mut self, span: &Span) -> Result<bool> {
        let sql = "SELECT at FROM lines WHERE trace = ? AND span = ?";
        match self.first(sql, [&span.trace_id, &span.span_id])? {
            Some(at) => Ok(self.span_at(at)?.as_ref() == Some(span)),
            None => Ok(false),
        }
    }

    /// How far the file has been indexed.
    pub fn position(&self) -> Result<Position> {
        self.note(POSITION)
    }

    /// Trace ids, in the order that the traces ended.
    pub fn select(&self, selection: &Selection) -> Result<Vec<String>> {
        // Naming a range of ids that leaves none out would make SQLite sort them all.
        let sql = match selection.id.as_str() {
            "" => "SELECT id FROM traces WHERE ended >= ?1 AND ?3 = ''",
            _ => "SELECT id FROM traces WHERE +ended >= ?1 AND id >= ?3 AND id < ?3 || '~'",
        };
        let since = selection.since.map_or(i64::MIN, Timestamp::as_millisecond);
        let last = selection.last.and_then(|last| i64::try_from(last).ok());
        let mut ids = self.all(
            &format!("{sql} ORDER BY ended DESC, id DESC LIMIT ?2"),
            params![since, last.unwrap_or(-1), selection.id],
        )?;
        ids.reverse();
        Ok(ids)
    }

    pub fn trace(&mut self, id: &str) -> Result<Option<Trace>> {
        let mut spans = Vec::new();
        for at in self.all("SELECT at FROM lines WHERE trace = ? ORDER BY at", [id])? {
            spans.extend(self.span_at(at)?.filter(|span| span.trace_id == id));
        }
        Ok(Trace::of(spans))
    }

    /// Reads one trace at a time.
    pub fn traces(&mut self, ids: Vec<String>) -> impl Iterator<Item = Result<Trace>> {
        let ids = ids.into_iter();
        ids.filter_map(|id| self.trace(&id).transpose())
    }
}
