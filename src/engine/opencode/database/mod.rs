//! OpenCode's own SQLite database, which holds every conversation. It is only ever read, and
//! never its tables of accounts and credentials.
//!
//! Versions 1 and 2 keep different tables in the same file, and each set is read as a [`Database`]
//! of its own. No message is given by both.

mod format;
mod location;
mod records;
mod sessions;
mod turns;
mod v1;
mod v2;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, Params, Row};

use super::TESTED_VERSION;
use crate::error::{Context, Error, Result};
use format::Format;
pub use location::locate;
pub use location::version_1_override;
pub use records::{Charge, Reply, StoredTurn, Total};
pub use sessions::Session;
pub use turns::Mark;

/// How the title of a conversation begins if a task or `run` started it.
pub const OWN_TITLE: &str = "squad-oc ";

/// One version's tables in one file.
#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    format: &'static dyn Format,
}

pub struct Database {
    pub source: Source,
    connection: Connection,
    damage: RefCell<Vec<Damage>>,
}

/// A row that was passed over.
pub struct Damage {
    pub session: String,
    pub warning: String,
}

impl Source {
    /// The same for the same tables, from one command to the next.
    pub fn name(&self) -> String {
        format!("{} in {}", self.format.messages(), self.path.display())
    }

    /// Every query sees the database as it is at the first of them.
    pub fn open(&self) -> Result<Database> {
        Ok(Database {
            connection: connect(&self.path).context(|| unreadable(&self.path))?,
            source: self.clone(),
            damage: RefCell::default(),
        })
    }

    /// Names the file in an error that came of reading it.
    pub fn blame(&self, error: Error) -> Error {
        blame(&self.path, error)
    }
}

/// The sets of tables in the file, version 1's first. One that cannot be read hides no other.
pub fn sources(path: &Path) -> Vec<Result<Source>> {
    let formats = connect(path).and_then(|connection| format::all_in(&connection));
    let source = |format| Source {
        path: path.into(),
        format,
    };
    let formats = formats.unwrap_or_else(|error| vec![Err(error)]).into_iter();
    formats
        .map(|format| format.map(source).map_err(|error| blame(path, error)))
        .collect()
}

impl Database {
    /// The rows that have been passed over since this was last asked.
    pub fn take_damage(&self) -> Vec<Damage> {
        self.damage.take()
    }

    /// A row that `visit` cannot read is skipped with a warning. Its id must be the first column.
    /// `session` is `None` if the rows are sessions.
    fn each_row(
        &self,
        table: &str,
        session: Option<&str>,
        sql: &str,
        values: impl Params,
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        let mut query = self.connection.prepare_cached(sql)?;
        let mut rows = query.query(values)?;
        while let Some(row) = rows.next()? {
            let Err(error) = visit(row) else { continue };
            let (id, path) = (row.get(0).unwrap_or(String::new()), &self.source.path);
            let session = session.unwrap_or(&id).to_owned();
            let (path, cause) = (path.display(), error.message);
            let warning = format!(
                "cannot read row {id} of `{table}` in OpenCode's database {path}: {cause}; \
                 update squad-oc, or else delete the conversation {session}"
            );
            self.damage.borrow_mut().push(Damage { session, warning });
        }
        Ok(())
    }
}

fn connect(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(Duration::from_secs(10))?;
    connection.execute_batch("BEGIN")?;
    Ok(connection)
}

fn tables(connection: &Connection) -> Result<Vec<String>> {
    let sql = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'";
    let mut query = connection.prepare(sql)?;
    let names = query.query_map([], |row| row.get(0))?;
    Ok(names.collect::<Result<_, _>>()?)
}

fn unreadable(path: &Path) -> String {
    format!("cannot read OpenCode's database {}", path.display())
}

fn blame(path: &Path, mut error: Error) -> Error {
    let way_out = || "see that you may read it, and that OpenCode itself can open it".into();
    error.hint.get_or_insert_with(way_out);
    match error.message == unreadable(path) {
        true => error,
        false => error.context(unreadable(path)),
    }
}

fn unknown_schema(detail: impl Into<String>) -> Error {
    Error::new(detail)
        .context("its schema is not one that this squad-oc knows")
        .hint(format!(
            "update squad-oc; this release reads databases up to OpenCode {TESTED_VERSION}"
        ))
}
