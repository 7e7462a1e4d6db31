//! OpenCode's own SQLite database, which holds every conversation. It is only ever read, and
//! never its tables of accounts and credentials.

mod turns;

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, OptionalExtension, Row};

use super::TESTED_VERSION;
use super::retention::OWN_TITLE;
use crate::error::{Context, Error, Result};
pub use turns::{Mark, Reply, StoredTurn};

const VARIABLE: &str = "OPENCODE_DB";

/// The tables that are read, each with the columns that are.
const SCHEMA: [(&str, &str); 3] = [
    (
        "session",
        "id parent_id directory title time_created time_updated",
    ),
    ("message", "id session_id time_created time_updated data"),
    ("part", "id message_id data"),
];

const SESSION_COLUMNS: &str = "id, parent_id, directory, title, time_created, time_updated";

pub struct Database {
    connection: Connection,
}

/// A conversation. Times are milliseconds since 1970.
#[derive(Debug, Clone)]
pub struct Session {
    pub id: String,
    /// Set for a subagent's.
    pub parent: Option<String>,
    pub directory: PathBuf,
    pub title: String,
    pub created: i64,
    /// May lag behind its messages.
    pub updated: i64,
    /// Rises with every change. Sessions from before OpenCode kept events have none.
    pub change: Option<i64>,
}

impl Session {
    /// Whether a message of this session, made at `created`, is a fork's copy of another.
    ///
    /// A copy has a new id and its original's time. It counts only if no call with that time
    /// has been counted, as when the original was deleted. So read the oldest session first.
    pub fn inherited(&self, created: i64) -> bool {
        created < self.created
    }

    /// Whether a task or `run` began it. A person may have gone on with it since.
    pub fn is_ours(&self) -> bool {
        self.title.starts_with(OWN_TITLE)
    }

    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get(0)?,
            parent: row.get(1)?,
            directory: row.get::<_, String>(2)?.into(),
            title: row.get(3)?,
            created: row.get(4)?,
            updated: row.get(5)?,
            change: row.get(6)?,
        })
    }
}

/// The file that `OPENCODE_DB` names, else `configured`, else the usual one if it exists.
pub fn locate(configured: Option<PathBuf>) -> Result<Option<PathBuf>> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let data = match variable("XDG_DATA_HOME") {
        Some(folder) => PathBuf::from(folder),
        // OpenCode uses this on every system.
        None => etcetera::home_dir()?.join(".local/share"),
    };
    let data = data.join("opencode");
    let (path, source) = match (variable(VARIABLE), configured) {
        (Some(name), _) => (data.join(name), VARIABLE),
        (None, Some(path)) => (path, "`opencode_db` in .squad/config.json"),
        (None, None) => return Ok(Some(data.join("opencode.db")).filter(|path| path.is_file())),
    };
    let problem = if path.ends_with(":memory:") {
        format!("{source} is `:memory:`, which only OpenCode itself can read")
    } else if !path.is_file() {
        format!("{source} names {}, which is no file", path.display())
    } else {
        return Ok(Some(path));
    };
    Err(Error::new(problem).hint("correct or remove it; `opencode db path` prints the usual file"))
}

impl Database {
    pub fn open(path: &Path) -> Result<Self> {
        let connect = || -> Result<Self> {
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let connection = Connection::open_with_flags(path, flags)?;
            connection.busy_timeout(Duration::from_secs(10))?;
            let database = Self { connection };
            database.check_schema()?;
            Ok(database)
        };
        connect().context(|| format!("cannot read OpenCode's database {}", path.display()))
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    fn columns(&self, table: &str) -> Result<Vec<String>> {
        let sql = "SELECT name FROM pragma_table_info(?)";
        let mut query = self.connection.prepare_cached(sql)?;
        let names = query.query_map([table], |row| row.get(0))?;
        Ok(names.collect::<Result<_, _>>()?)
    }

    fn has_rows(&self, table: &str) -> Result<bool> {
        let sql = format!("SELECT 1 FROM {table}");
        Ok(!self.columns(table)?.is_empty() && self.connection.prepare(&sql)?.exists([])?)
    }

    fn check_schema(&self) -> Result<()> {
        for (table, wanted) in SCHEMA {
            let found = self.columns(table)?;
            let is_missing = |column: &&str| found.iter().all(|name| name != column);
            if found.is_empty() {
                return Err(unknown_schema(format!("it has no table `{table}`")));
            } else if let Some(column) = wanted.split(' ').find(is_missing) {
                return Err(unknown_schema(format!(
                    "`{table}` has no column `{column}`"
                )));
            }
        }
        // The table of OpenCode's second API. Read as it is, such a database would look idle.
        if !self.has_rows("message")? && self.has_rows("session_message")? {
            return Err(unknown_schema("its messages are in `session_message`"));
        }
        Ok(())
    }

    /// Without its `change`.
    pub fn session(&self, id: &str) -> Result<Option<Session>> {
        let sql = format!("SELECT {SESSION_COLUMNS}, NULL FROM session WHERE id = ?");
        let mut query = self.connection.prepare_cached(&sql)?;
        Ok(query.query_row([id], Session::read).optional()?)
    }

    /// Every project's sessions, archived ones too, oldest first.
    pub fn sessions(&self) -> Result<Vec<Session>> {
        let change = match self.has_rows("event_sequence")? {
            true => "(SELECT seq FROM event_sequence WHERE aggregate_id = session.id)",
            false => "NULL",
        };
        let mut query = self.connection.prepare(&format!(
            "SELECT {SESSION_COLUMNS}, {change} FROM session ORDER BY time_created, rowid"
        ))?;
        let sessions = query.query_map([], Session::read)?;
        Ok(sessions.collect::<Result<_, _>>()?)
    }
}

pub fn unknown_schema(detail: impl Into<String>) -> Error {
    Error::new(detail)
        .context("its schema is not one that this squad-oc knows")
        .hint(format!(
            "update squad-oc; this release reads the database of OpenCode {TESTED_VERSION}"
        ))
}
