//! A copy of the ledger in a file of its own.

use std::path::Path;

use super::Ledger;
use crate::error::{Error, Result};
use crate::task::Task;

/// SQLite's application id: "SQAD".
const MARK: i32 = 0x5351_4144;
/// What belongs to one machine's processes and checkouts.
const LOCAL: &str = "DELETE FROM requests; DELETE FROM notes WHERE key NOT GLOB 'plan/*';
                     UPDATE windows SET session = '', pinged = 0, standby = 1";

pub struct SavedLedger {
    pub ledger: Ledger,
}

impl SavedLedger {
    /// As of one moment, whoever is writing.
    pub fn copy_of(ledger: &Ledger, path: &Path) -> Result<Self> {
        let original = ledger.store.read();
        original.execute("VACUUM INTO ?", [path.to_string_lossy()])?;
        let ledger = Ledger::open(path)?;
        let copy = ledger.store.read();
        copy.execute_batch(LOCAL)?;
        copy.pragma_update(None, "application_id", MARK)?;
        Ok(Self { ledger })
    }

    pub fn open(path: &Path) -> Result<Self> {
        let mark = rusqlite::Connection::open(path).and_then(|file| {
            file.pragma_query_value(None, "application_id", |row| row.get::<_, i32>(0))
        });
        if mark.ok() != Some(MARK) {
            return Err(Error::new("it is not a saved registry, or it is damaged")
                .hint("give a file that `squad-oc window save` wrote"));
        }
        Ledger::open(path).map(|ledger| Self { ledger })
    }

    /// Those that are not cleaned away.
    pub fn tasks(&self) -> Result<Vec<Task>> {
        self.ledger.each(false, |task| task)
    }

    pub fn add_pack(&self, pack: &[u8]) -> Result<()> {
        let sql = "CREATE TABLE pack AS SELECT ? AS objects";
        self.ledger.store.read().execute(sql, [pack])?;
        Ok(())
    }

    pub fn pack(&self) -> Result<Vec<u8>> {
        let sql = "SELECT objects FROM pack";
        Ok(self
            .ledger
            .store
            .read()
            .query_row(sql, [], |row| row.get(0))?)
    }

    /// Puts its rows in place of `ledger`'s, all or none. What was spent each day stays counted.
    pub fn replace(self, ledger: &Ledger) -> Result<()> {
        let path = self.ledger.store.read().path().map(String::from);
        drop(self);
        let own = ledger.store.read();
        own.execute("ATTACH ? AS saved", [path])?;
        let sql = "SELECT name FROM main.sqlite_schema WHERE type = 'table'
                   AND name NOT IN ('notes', 'days') AND name NOT GLOB 'sqlite_*' ORDER BY rowid";
        let mut query = own.prepare(sql)?;
        let tables = query.query_map([], |row| row.get(0))?;
        let tables: Vec<String> = tables.collect::<Result<_, _>>()?;
        ledger.store.write(|transaction| {
            transaction.execute_batch(
                "PRAGMA defer_foreign_keys = ON;
                 DELETE FROM main.notes WHERE key GLOB 'plan/*';
                 INSERT INTO main.notes SELECT * FROM saved.notes WHERE key GLOB 'plan/*';
                 INSERT OR IGNORE INTO main.days SELECT * FROM saved.days",
            )?;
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
