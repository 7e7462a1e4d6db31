//! How much of each subscription the user says is used. One file serves all their projects.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Once;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::sys::lock::Lock;
use crate::sys::{files, paths};
use crate::ui;

const FORMAT: u32 = 1;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Capacity {
    version: u32,
    /// Only the reports that have not expired.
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
        refuse_newer(&path, &text)?;
        let mut capacity: Self = serde_json::from_str(&text).map_err(|cause| {
            let error = Error::from(cause).context(format!("{} is damaged", path.display()));
            error.hint("remove it, or replace it with `squad-oc capacity ENGINE PERCENT`")
        })?;
        let now = Timestamp::now();
        capacity.engines.retain(|_, reported| reported.until > now);
        Ok(capacity)
    }

    /// The reports only put engines in order, so a file that cannot be used stops no work.
    pub fn load_or_warn() -> Self {
        static WARNED: Once = Once::new();
        Self::load().unwrap_or_else(|error| {
            WARNED.call_once(|| ui::warn(error.context("the reports of capacity are ignored")));
            Self::default()
        })
    }

    /// `None` withdraws the engine's report. A damaged file is replaced.
    pub fn report(engine: &str, reported: Option<Reported>) -> Result<()> {
        let path = path()?;
        let _turn = Lock::acquire(&path.with_extension("lock"))?;
        refuse_newer(&path, &files::read_text(&path)?.unwrap_or_default())?;
        let mut capacity = Self::load().unwrap_or_else(|_| {
            ui::warn(format_args!(
                "{} was damaged; report the other engines again",
                path.display()
            ));
            Self::default()
        });
        capacity.version = FORMAT;
        match reported {
            Some(reported) => capacity.engines.insert(engine.into(), reported),
            None => capacity.engines.remove(engine),
        };
        files::write(&path, serde_json::to_string_pretty(&capacity)? + "\n")
    }
}

fn refuse_newer(path: &Path, text: &str) -> Result<()> {
    let file: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
    if file["version"].as_u64() > Some(FORMAT.into()) {
        let error = Error::new(format!("{} is from a newer squad-oc", path.display()));
        return Err(error.hint("update squad-oc, or remove it"));
    }
    Ok(())
}
