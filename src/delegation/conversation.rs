//! What the hook remembers of one conversation between two calls.

use std::io::{Seek, Write};
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::FREE_READS;
use crate::error::Result;
use crate::sys::{files, ids};

const FOLDER: &str = "conversations-1";
const KEPT_FOR: Duration = Duration::from_hours(30 * 24);
/// The latest files say best whose area the coordinator is in.
const FILES_KEPT: usize = 8;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Conversation {
    /// Since the person last spoke, or work was last handed out.
    pub reads: usize,
    pub files: Vec<String>,
    /// The name under which it has joined the registry.
    pub window: Option<String>,
    pub has_open_suggestion: bool,
    was_told: bool,
}

impl Conversation {
    /// An open suggestion stays open: the coordinator may have stopped to ask about it.
    pub fn begin_afresh(&mut self) {
        (self.reads, self.was_told) = (0, false);
        self.files.clear();
    }

    /// Whether this read is one too many. Mere advice is repeated only now and then.
    pub fn count_read(&mut self, files: Vec<String>, is_strict: bool) -> bool {
        self.files.extend(files);
        self.files
            .drain(..self.files.len().saturating_sub(FILES_KEPT));
        let before = self.reads;
        self.reads += 1;
        before >= FREE_READS && (is_strict || before.is_multiple_of(FREE_READS))
    }

    /// Whether it is a new one. Saying it again about the same stretch of work is not.
    pub fn note_suggestion(&mut self) -> bool {
        self.has_open_suggestion = true;
        !std::mem::replace(&mut self.was_told, true)
    }
}

/// Calls that a model makes together take turns here. The file is rewritten in place and not
/// flushed, for speed: if it is damaged, a count starts again.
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
