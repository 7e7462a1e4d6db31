//! The agent windows that have joined, and when each was last heard from.

use jiff::Timestamp;
use rusqlite::params;
use serde::Serialize;

use super::Ledger;
use crate::error::Result;

#[derive(Debug, Clone, Serialize)]
pub struct Window {
    pub name: String,
    /// The agent program that runs in the window, by the name that it gave.
    pub client: String,
    pub status: Presence,
    pub joined: Timestamp,
    pub heard: Timestamp,
    /// Changes at each join, so that a window that was replaced can be told so.
    #[serde(skip)]
    pub session: String,
    /// It has not been heard from since a ping.
    #[serde(skip)]
    pub pinged: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Presence {
    Active,
    /// The window missed a ping, or disconnected. It keeps its tasks, and its next call makes it active.
    StandBy,
}

impl Ledger {
    /// False, with nothing changed, if an active window has the name and is not to be replaced.
    pub fn register_window(
        &self,
        name: &str,
        client: &str,
        session: &str,
        replace: bool,
    ) -> Result<bool> {
        let sql = "INSERT INTO windows VALUES (?1, ?2, ?3, ?4, ?4, 0, 0)
                   ON CONFLICT DO UPDATE
                   SET client = ?2, session = ?3, joined = ?4, heard = ?4, pinged = 0, standby = 0
                   WHERE ?5 OR standby OR session = ?3";
        let now = Timestamp::now().as_millisecond();
        self.store
            .execute(sql, params![name, client, session, now, replace])
    }

    /// Notes a sign of life. False if there is no such window, or it is no longer in `session`.
    pub fn note_heartbeat(&self, name: &str, session: Option<&str>) -> Result<bool> {
        let sql = "UPDATE windows SET heard = ?, pinged = 0, standby = 0
                   WHERE name = ? AND session = coalesce(?, session)";
        let now = Timestamp::now().as_millisecond();
        self.store.execute(sql, params![now, name, session])
    }

    /// Puts the window whose connection has closed on stand-by.
    pub fn hang_up(&self, session: &str) -> Result<()> {
        let sql = "UPDATE windows SET standby = 1 WHERE session = ?";
        self.store.execute(sql, [session]).map(drop)
    }

    pub fn ping_all_but(&self, name: &str) -> Result<()> {
        let sql = "UPDATE windows SET pinged = 1 WHERE name != ?";
        self.store.execute(sql, [name]).map(drop)
    }

    /// Puts the windows that have not answered a ping on stand-by.
    pub fn mark_the_silent(&self) -> Result<()> {
        let sql = "UPDATE windows SET standby = 1, pinged = 0 WHERE pinged";
        self.store.execute(sql, []).map(drop)
    }

    pub fn remove_window(&self, name: &str) -> Result<()> {
        let sql = "DELETE FROM windows WHERE name = ?";
        self.store.execute(sql, [name]).map(drop)
    }

    pub fn windows(&self) -> Result<Vec<Window>> {
        let sql = "SELECT name, client, standby, joined, heard, session, pinged
                   FROM windows ORDER BY name";
        self.store.rows(sql, [], |row| {
            Ok(Window {
                name: row.get(0)?,
                client: row.get(1)?,
                status: if row.get(2)? {
                    Presence::StandBy
                } else {
                    Presence::Active
                },
                joined: Timestamp::from_millisecond(row.get(3)?)?,
                heard: Timestamp::from_millisecond(row.get(4)?)?,
                session: row.get(5)?,
                pinged: row.get(6)?,
            })
        })
    }

    pub fn window(&self, name: &str) -> Result<Option<Window>> {
        Ok(self.windows()?.into_iter().find(|it| it.name == name))
    }
}
