//! What the hook remembers of one conversation between two calls.

use std::io::{Seek, Write};
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::sys::{files, ids};

/// How many files the coordinator may read in a row before it is told to hand the work out.
pub const FREE_READS: usize = 3;
const FOLDER: &str = "conversations-1";
const KEPT_FOR: Duration = Duration::from_hours(30 * 24);
/// Only the latest files are used to choose the member to suggest.
const FILES_KEPT: usize = 8;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Conversation {
    /// Since the person last spoke, or work was last handed out.
    pub reads: usize,
    pub files: Vec<String>,
    /// The name under which it has joined as a window.
    pub window: Option<String>,
    pub has_open_suggestion: bool,
    was_told: bool,
}

impl Conversation {
    /// An open suggestion stays open: the coordinator may have stopped to ask about it.
    pub fn reset_count(&mut self) {
        (self.reads, self.was_told) = (0, false);
        self.files.clear();
    }

    /// Whether this read is one too many. Advice is repeated only every [`FREE_READS`] reads.
    pub fn count_read(&mut self, files: Vec<String>, is_strict: bool) -> bool {
        self.files.extend(files);
        self.files
            .drain(..self.files.len().saturating_sub(FILES_KEPT));
        let before = self.reads;
        self.reads += 1;
        before >= FREE_READS && (is_strict || before.is_multiple_of(FREE_READS))
    }

    /// Whether this is the first suggestion since the count was reset. Repeats are not tallied.
    pub fn note_suggestion(&mut self) -> bool {
        self.has_open_suggestion = true;
        !std::mem::replace(&mut self.was_told, true)
    }
}

/// Changes the conversation's file under a lock, as a model can make several calls at once. The
/// file is rewritten in place, to keep the lock; if it is damaged, the count starts again.
pub fn update<T>(
    folder: &Path,
    session: &str,
    change: impl FnOnce(&mut Conversation) -> Result<T>,
) -> Result<T> {
    let folder = folder.join(FOLDER);
    files::create_private_dir(&folder)?;
    let mut options = fs_err::OpenOptions::new();
    options.read(true).write(true).create(true);
    let mut file = options.open(folder.join(ids::digest(session, 24)))?;
    file.file().lock()?;
    let known = files::read_bounded(&file, "a conversation's record")?;
    let mut conversation = serde_json::from_slice(&known).unwrap_or_default();
    let outcome = change(&mut conversation)?;
    let record = serde_json::to_vec(&conversation)?;
    file.rewind()?;
    file.write_all(&record)?;
    file.set_len(record.len() as u64)?;
    Ok(outcome)
}

pub fn forget_old(folder: &Path) {
    let entries = folder.join(FOLDER).read_dir().into_iter().flatten();
    for entry in entries.flatten() {
        let changed = entry.metadata().and_then(|found| found.modified());
        if changed.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
            // If it stays, the next conversation tries again.
            let _ = std::fs::remove_file(entry.path());
        }
    }
}
