//! Tidying: the inbox goes into `decisions.md`, and old entries go to an archive.

use std::collections::HashSet;
use std::path::Path;

use jiff::civil::Date;

use super::entry::{self, ARCHIVE_POINTER, Entry, Status};
use super::file::MemoryFile;
use super::source::{self, DECISIONS, Kind};
use super::{age, inbox};
use crate::error::Result;
use crate::sys::changes::Changes;

/// A file up to this size is left whole.
const SMALL_BYTES: usize = 4000;

#[derive(Debug, Default, serde::Serialize)]
pub struct Nap {
    /// Inbox files folded in.
    pub folded: usize,
    /// Entries moved to an archive.
    pub archived: usize,
    /// Members' files made shorter.
    pub trimmed: usize,
    /// Inbox files that were left, since a code block or comment in them never ends.
    pub unclosed: Vec<String>,
}

/// `deep` also tidies the members' knowledge and histories.
pub fn nap(changes: &mut Changes, team: &Path, today: Date, deep: bool) -> Result<Nap> {
    let sources = source::list(team)?;
    let mut nap = Nap::default();
    let mut decisions = MemoryFile::open(changes, team, DECISIONS)?;
    let mut waiting = Vec::new();
    for source in sources.iter().filter(|source| source.kind == Kind::Inbox) {
        let file = MemoryFile::open(changes, team, &source.path)?;
        let Some(item) = inbox::InboxEntry::of(&source.path, &file.document.normalized()) else {
            nap.unclosed.push(source.path.clone());
            continue;
        };
        waiting.push(item);
        changes.remove(team, &source.path)?;
        nap.folded += 1;
    }
    let block = inbox::fold(&waiting, &decisions.document.normalized(), today);
    if !block.is_empty() {
        decisions.insert_at_top(&block);
    }
    nap.archived = archive(changes, &mut decisions, today)?;
    if nap.archived > 0 || !block.is_empty() {
        decisions.stage(changes)?;
    }
    let is_live = |path: &str| path.starts_with("agents/") && !path.contains("-archive");
    for source in sources.iter().filter(|it| deep && is_live(&it.path)) {
        let mut file = MemoryFile::open(changes, team, &source.path)?;
        let archived = archive(changes, &mut file, today)?;
        if archived > 0 || drop_placeholder(&mut file) {
            file.stage(changes)?;
            nap.archived += archived;
            nap.trimmed += 1;
        }
    }
    Ok(nap)
}

/// Takes the old entries out of `file` and returns their number. The archive is staged here,
/// before the caller stages `file`, so that a crash between the two writes loses nothing.
fn archive(changes: &mut Changes, file: &mut MemoryFile, today: Date) -> Result<usize> {
    let MemoryFile { team, path, .. } = *file;
    if file.text().len() <= SMALL_BYTES {
        return Ok(0);
    }
    let entries = file.entries();
    let is_old = age::old(&entries, file.text(), file.kind(), today);
    let chosen = |wanted: bool| {
        let pairs = entries.iter().zip(&is_old);
        pairs.filter_map(move |(entry, is_old)| (*is_old == wanted).then_some(entry))
    };
    let count = chosen(true).filter(|entry| !entry.is_container).count();
    if count == 0 {
        return Ok(0);
    }
    let archive_path = format!("{}-archive.md", &path[..path.len() - ".md".len()]);
    let mut archive = MemoryFile::open(changes, team, &archive_path)?;
    append(&mut archive, chosen(true), file.text(), today);
    archive.stage(changes)?;
    let kept = chosen(false).map(|entry| &file.text()[entry.range.clone()]);
    file.document.text = kept.collect();
    if path == DECISIONS && !file.text().contains(ARCHIVE_POINTER) {
        file.insert_at_top(&format!("{ARCHIVE_POINTER}."));
    }
    Ok(count)
}

/// Entries move word for word. An `## Archived` heading is added wherever an entry would otherwise
/// be read as a part of the one before it, or lose its superseded status.
fn append<'a>(
    archive: &mut MemoryFile,
    entries: impl Iterator<Item = &'a Entry>,
    source: &str,
    today: Date,
) {
    let stored = archive.entries().into_iter();
    let stored: HashSet<_> = stored
        .map(|entry| archive.text()[entry.range].trim())
        .collect();
    let mut block = String::new();
    let mut previous: Option<&Entry> = None;
    for entry in entries {
        let text = &source[entry.range.clone()];
        if stored.contains(text.trim()) {
            continue;
        }
        let follows_on = previous.is_some_and(|previous| {
            previous.status == entry.status
                && (previous.is_container || previous.level >= entry.level)
        });
        if !follows_on {
            let mark = match entry.status {
                Status::Superseded => " (superseded)",
                _ => "",
            };
            block += &format!("## Archived {today}{mark}\n\n");
        }
        block += text;
        previous = Some(entry);
    }
    if !block.is_empty() {
        archive.insert(archive.text().len(), &block);
    }
}

/// Cuts a file that holds only its title and the stock sentence down to the title.
fn drop_placeholder(file: &mut MemoryFile) -> bool {
    let mut lines = file.text().split_inclusive('\n');
    let title = lines.next().filter(|line| line.starts_with("# "));
    let Some(title) = title.filter(|title| title.trim() != file.text().trim()) else {
        return false;
    };
    let is_placeholder = lines.all(|line| line.trim().is_empty() || entry::is_stock(line));
    if is_placeholder {
        file.document.text = title.to_owned();
    }
    is_placeholder
}
