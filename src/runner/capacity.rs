//! How much of each subscription the user says is used. It is theirs, so it holds for every project.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::sys::lock::Lock;
use crate::sys::{files, paths};

const FORMAT: u32 = 1;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Capacity {
    version: u32,
    /// Only the reports that still hold.
    pub engines: BTreeMap<String, Reported>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Reported {
    /// Used, from 0 to 100.
    pub percent: f64,
    pub until: Timestamp,
}

fn path() -> Result<PathBuf> {
    Ok(paths::user_dir()?.join("capacity.json"))
}

impl Capacity {
    pub fn load() -> Result<Self> {
        let path = path()?;
        let Some(text) = files::read_text(&path)? else {
            return Ok(Self::default());
        };
        let mut capacity = match serde_json::from_str::<Self>(&text) {
            Ok(capacity) if capacity.version <= FORMAT => Ok(capacity),
            Ok(_) => Err(Error::new("it is from a newer squad-oc")),
            Err(error) => Err(error.into()),
        }
        .map_err(|error| {
            let error = error.context(format!("cannot use {}", path.display()));
            error.hint("remove it, and report each engine again with `squad-oc capacity`")
        })?;
        let now = Timestamp::now();
        capacity.engines.retain(|_, reported| reported.until > now);
        Ok(capacity)
    }

    /// `None` withdraws the engine's report.
    pub fn report(engine: &str, reported: Option<Reported>) -> Result<()> {
        let path = path()?;
        let _turn = Lock::acquire(&path.with_extension("lock"))?;
        let mut capacity = Self::load()?;
        capacity.version = FORMAT;
        capacity.engines.remove(engine);
        capacity
            .engines
            .extend(reported.map(|it| (engine.into(), it)));
        files::write(&path, serde_json::to_string_pretty(&capacity)? + "\n")
    }
}
