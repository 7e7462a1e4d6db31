//! How often the coordinator was told to delegate, and how often it then did.

use std::io::Write;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::hook::folder_of;
use crate::error::Result;
use crate::sys::files;
use crate::sys::text::count;
use crate::team::Project;

/// One `[time, entry]` a line.
const FILE: &str = "tally-1.jsonl";

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Entry {
    Made,
    Taken,
    Blocked,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub made: usize,
    pub taken: usize,
    /// Tool calls that strict mode refused.
    pub blocked: usize,
}

impl std::fmt::Display for Tally {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (made, blocked) = (count(self.made, "suggestion"), count(self.blocked, "call"));
        let taken = self.taken;
        write!(formatter, "{made} made, {taken} taken, {blocked} blocked")
    }
}

pub fn add(folder: &Path, entry: Entry) -> Result<()> {
    let line = serde_json::to_string(&(Timestamp::now(), entry))? + "\n";
    let mut options = fs_err::OpenOptions::new();
    let mut file = options.create(true).append(true).open(folder.join(FILE))?;
    Ok(file.write_all(line.as_bytes())?)
}

pub fn tally(project: &Project, since: Option<Timestamp>) -> Result<Tally> {
    let text = files::read_text(&folder_of(project)?.join(FILE))?.unwrap_or_default();
    let entries = text
        .lines()
        .flat_map(serde_json::from_str::<(Timestamp, _)>);
    let mut tally = Tally::default();
    for (_, entry) in entries.filter(|(at, _)| Some(*at) >= since) {
        *match entry {
            Entry::Made => &mut tally.made,
            Entry::Taken => &mut tally.taken,
            Entry::Blocked => &mut tally.blocked,
        } += 1;
    }
    Ok(tally)
}
