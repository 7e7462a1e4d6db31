//! A copy of the ledger in a file of its own.

use std::path::Path;

use super::Ledger;
use super::notes::PLAN_PREFIX;
use crate::error::{Error, Result};
use crate::task::Task;

/// "SQAD", which tells a backup from any other SQLite file.
const APPLICATION_ID: i32 = 0x5351_4144;

pub struct SavedLedger {
    pub ledger: Ledger,
}

impl SavedLedger {
    /// The copy is consistent even while other processes write. It leaves out what refers to this
    /// machine's processes and checkouts.
    pub fn copy_of(ledger: &Ledger, path: &Path) -> Result<Self> {
        let original = ledger.store.connection();
        original.execute("VACUUM INTO ?", [path.to_string_lossy()])?;
        let ledger = Ledger::open(path)?;
        let copy = ledger.store.connection();
        copy.execute_batch(&format!(
            "DELETE FROM requests; DELETE FROM notes WHERE key NOT GLOB '{PLAN_PREFIX}*';
             UPDATE windows SET session = '', pinged = 0, standby = 1"
        ))?;
        copy.pragma_update(None, "application_id", APPLICATION_ID)?;
        Ok(Self { ledger })
    }

    pub fn open(path: &Path) -> Result<Self> {
        let id = rusqlite::Connection::open(path).and_then(|file| {
            file.pragma_query_value(None, "application_id", |row| row.get::<_, i32>(0))
        });
        if id.ok() != Some(APPLICATION_ID) {
            return Err(Error::new("it is not a saved registry, or it is damaged")
                .hint("give a file that `squad-oc window save` wrote"));
        }
        Ledger::open(path).map(|ledger| Self { ledger })
    }

    /// The tasks that are not cleaned away.
    pub fn tasks(&self) -> Result<Vec<Task>> {
        self.ledger.each(false, |task| task)
    }

    /// Stores the git pack that holds the tasks' commits.
    pub fn add_pack(&self, pack: &[u8]) -> Result<()> {
        let sql = "CREATE TABLE pack AS SELECT ? AS objects";
        self.ledger.store.connection().execute(sql, [pack])?;
        Ok(())
    }

    pub fn pack(&self) -> Result<Vec<u8>> {
        self.ledger.store.value("SELECT objects FROM pack", [])
    }

    /// Replaces `ledger`'s rows in one transaction. Its daily totals stay, so that a restore resets no limit.
    pub fn replace(self, ledger: &Ledger) -> Result<()> {
        let path = self.ledger.store.connection().path().map(String::from);
        drop(self);
        let own = ledger.store.connection();
        own.execute("ATTACH ? AS saved", [path])?;
        let sql = "SELECT name FROM main.sqlite_schema WHERE type = 'table'
                   AND name NOT IN ('notes', 'days') AND name NOT GLOB 'sqlite_*' ORDER BY rowid";
        let tables: Vec<String> = ledger.store.rows(sql, [], |row| Ok(row.get(0)?))?;
        ledger.store.write(|transaction| {
            transaction.execute_batch(&format!(
                "PRAGMA defer_foreign_keys = ON;
                 DELETE FROM main.notes WHERE key GLOB '{PLAN_PREFIX}*';
                 INSERT INTO main.notes SELECT * FROM saved.notes WHERE key GLOB '{PLAN_PREFIX}*';
                 INSERT OR IGNORE INTO main.days SELECT * FROM saved.days"
            ))?;
            for table in &tables {
                transaction.execute_batch(&format!("DELETE FROM main.{table}"))?;
            }
            for table in &tables {
                let copy = format!("INSERT INTO main.{table} SELECT * FROM saved.{table}");
                transaction.execute_batch(&copy)?;
            }
            Ok(())
        })?;
        Ok(own.execute_batch("DETACH saved")?)
    }
}
