//! Which of a team's files are memory.

use std::path::Path;
use std::time::UNIX_EPOCH;

use super::entry::{self, Entry, Status};
use crate::error::Result;
use crate::sys::files;

pub const DECISIONS: &str = "decisions.md";

/// A file of `log/` as the fetched base has it.
#[derive(Debug, Clone)]
pub struct LogFile {
    /// Relative to `log/`.
    pub name: String,
    /// Changes when the text does, as a blob id would.
    pub version: String,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// `decisions.md` and its archives.
    Decisions,
    Inbox,
    /// A member's knowledge and history.
    Notes,
    Log,
}

impl Kind {
    /// `path` is relative to the team's folder, with `/` between its parts.
    pub fn of(path: &str) -> Option<Self> {
        let path = path.to_lowercase();
        let parts: Vec<_> = path.strip_suffix(".md")?.split('/').collect();
        match parts.as_slice() {
            ["decisions", "inbox", ..] => Some(Self::Inbox),
            ["decisions", _, ..] => Some(Self::Decisions),
            [name] | ["archive" | "archives", .., name] if name.starts_with("decisions") => {
                Some(Self::Decisions)
            }
            ["agents", _, .., name]
                if name.starts_with("history") || name.starts_with("knowledge") =>
            {
                Some(Self::Notes)
            }
            ["identity", "wisdom"] => Some(Self::Notes),
            ["log", _, ..] => Some(Self::Log),
            _ => None,
        }
    }

    pub fn entries(self, text: &str) -> Vec<Entry> {
        let mut entries = entry::split(text, matches!(self, Self::Decisions | Self::Notes));
        if matches!(self, Self::Notes | Self::Log) {
            // Models write these files, and cannot make a rule for the whole team.
            for entry in entries.iter_mut().filter(|e| e.status == Status::Standing) {
                entry.status = Status::Ordinary;
            }
        }
        entries
    }
}

#[derive(Debug)]
pub struct Source {
    pub path: String,
    pub kind: Kind,
    /// Changes when the text does.
    pub stamp: String,
}

/// The memory files below `team`, in order. Links are not followed: a prompt must not carry
/// whatever file one points at.
pub fn list(team: &Path) -> Result<Vec<Source>> {
    let may_hold_memory = |path: &str| {
        let top = path.split('/').next().unwrap_or(path).to_lowercase();
        let tops = ["decisions", "archive", "agents", "identity", "log"];
        tops.iter().any(|name| top.starts_with(name))
    };
    let mut sources = Vec::new();
    for (path, metadata) in files::walk(team, may_hold_memory)? {
        if let Some(kind) = Kind::of(&path).filter(|_| metadata.is_file()) {
            let modified = metadata.modified()?.duration_since(UNIX_EPOCH);
            let nanoseconds = modified.unwrap_or_default().as_nanos();
            let stamp = format!("{} {nanoseconds}", metadata.len());
            sources.push(Source { path, kind, stamp });
        }
    }
    Ok(sources)
}
