//! The SQLite file behind the ledger: connection, schema and migrations.

use std::path::Path;
use std::time::Duration;

use rusqlite::types::FromSql;
use rusqlite::{Connection, Params, Row, Transaction, TransactionBehavior};
use tokio::sync::Notify;

use crate::error::{Context, Error, Result};
use crate::sys::lock::Lock;

/// Entry `n` takes a ledger from version `n` to `n + 1`. A released entry never changes.
const MIGRATIONS: &[&str] = &[include_str!("schema-1.sql")];

/// How often to look for another process's writes.
const POLL: Duration = Duration::from_millis(100);

pub struct Store {
    connection: Connection,
    written: Notify,
}

/// A stamp of the ledger's contents, which differs after any process has written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Version(i64, u64);

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        Self::connect(path).context(|| format!("cannot open the ledger {}", path.display()))
    }

    fn connect(path: &Path) -> Result<Self> {
        let connection = Connection::open(path)?;
        connection.busy_timeout(Duration::from_secs(30))?;
        connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")?;
        let store = Self {
            connection,
            written: Notify::new(),
        };
        if store.pending_migrations()?.is_empty() {
            return Ok(store);
        }
        // The switch to WAL does not wait for other connections, so processes that migrate take turns.
        let _turn = Lock::acquire(&path.with_extension("lock"))?;
        store
            .connection
            .pragma_update(None, "journal_mode", "WAL")?;
        tracing::debug!("migrating the ledger to format {}", MIGRATIONS.len());
        store.write(|transaction| {
            for migration in store.pending_migrations()? {
                transaction.execute_batch(migration)?;
            }
            Ok(transaction.pragma_update(None, "user_version", MIGRATIONS.len() as i64)?)
        })?;
        Ok(store)
    }

    fn pending_migrations(&self) -> Result<&'static [&'static str]> {
        let version: u32 = self
            .connection
            .pragma_query_value(None, "user_version", |row| row.get(0))?;
        MIGRATIONS.get(version as usize..).ok_or_else(|| {
            Error::new(format!("it has format {version}, from a newer squad-oc"))
                .hint("update squad-oc")
        })
    }

    pub(super) fn connection(&self) -> &Connection {
        &self.connection
    }

    /// The result of a query that gives one row with one column.
    pub(super) fn value<T: FromSql>(&self, sql: &str, values: impl Params) -> Result<T> {
        let mut query = self.connection.prepare_cached(sql)?;
        Ok(query.query_row(values, |row| row.get(0))?)
    }

    pub(super) fn rows<T>(
        &self,
        sql: &str,
        values: impl Params,
        convert: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut query = self.connection.prepare_cached(sql)?;
        query.query_and_then(values, convert)?.collect()
    }

    /// Runs one statement as a transaction, and says whether it changed a row.
    pub(super) fn execute(&self, sql: &str, values: impl Params) -> Result<bool> {
        self.write(|transaction| Ok(transaction.prepare_cached(sql)?.execute(values)? > 0))
    }

    /// Runs `change` as one transaction, with no other writer in between.
    pub(super) fn write<T>(&self, change: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        let attempt = || -> Result<T> {
            let transaction =
                Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
            let outcome = change(&transaction)?;
            transaction.commit()?;
            Ok(outcome)
        };
        let outcome = attempt()
            .map_err(|error: Error| error.context("cannot write to the ledger").of_storage())?;
        self.written.notify_waiters();
        Ok(outcome)
    }

    pub fn version(&self) -> Result<Version> {
        let others = self
            .connection
            .pragma_query_value(None, "data_version", |row| row.get(0))?;
        Ok(Version(others, self.connection.total_changes()))
    }

    pub async fn changed_since(&self, seen: Version) -> Result<()> {
        while self.version()? == seen {
            let _ = tokio::time::timeout(POLL, self.written.notified()).await;
        }
        Ok(())
    }
}
