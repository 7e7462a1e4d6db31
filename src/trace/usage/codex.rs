//! Codex's logs: one file a thread, under `sessions/` by date and under `archived_sessions/`.

use std::ops::ControlFlow;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Deserialize;

use super::log_file::{self, LogFile};
use super::sums::{Adder, Call};
use super::{Records, hash};
use crate::engine::UNKNOWN_MODEL;
use crate::engine::headless::CodexUsage as Usage;
use crate::error::Result;
use crate::team::Project;
use crate::trace::ProjectDirs;

pub struct Logs<'a> {
    project: &'a Project,
    /// The logs of every project, oldest first. Of another project's log only the first line is read.
    files: Vec<LogFile>,
}

#[derive(Deserialize)]
struct Entry {
    timestamp: Timestamp,
    #[serde(rename = "type")]
    kind: String,
    payload: Payload,
}

impl log_file::Entry for Entry {
    const WORDS: &[&str] = &["token_usage\"", "\"turn_context\"", "\"session_meta\""];
    const TYPES: &[&str] = &[
        "session_meta",
        "turn_context",
        "token_usage_record",
        "event_msg",
    ];
}

#[derive(Deserialize)]
struct Payload {
    id: Option<String>,
    /// The user's own thread, if this one is a subagent's.
    session_id: Option<String>,
    cwd: Option<PathBuf>,
    /// Set if the thread goes on from another's history without copying it.
    history_base: Option<serde::de::IgnoredAny>,
    turn_id: Option<String>,
    model: Option<String>,
    usage: Option<Usage>,
    thread_token_usage: Option<Usage>,
    info: Option<Count>,
}

#[derive(Deserialize)]
struct Count {
    total_token_usage: Usage,
    last_token_usage: Usage,
}

#[derive(Default)]
struct Thread {
    is_subagent: bool,
    turn: String,
    model: Option<String>,
    total: Usage,
    /// Newer versions write a record for each call. Older ones write only a running count, which
    /// they repeat whenever a rate limit changes.
    has_records: bool,
}

impl<'a> Logs<'a> {
    pub fn of(project: &'a Project, problems: &mut Vec<String>) -> Result<Self> {
        let home = log_file::home("CODEX_HOME", ".codex")?;
        let mut files = LogFile::under(&home.join("sessions"), problems);
        files.extend(LogFile::under(&home.join("archived_sessions"), problems));
        files.sort_by(|one, other| one.path.file_name().cmp(&other.path.file_name()));
        Ok(Self { project, files })
    }
}

fn read(dirs: &ProjectDirs, file: &LogFile, adder: &mut Adder) {
    let mut thread: Option<Thread> = None;
    let trouble = file.entries(|entry: Entry| {
        // If the first line is damaged, the first turn's context names the folder too.
        if let (None, Some(folder)) = (&thread, &entry.payload.cwd) {
            if !dirs.holds(folder) {
                return ControlFlow::Break(());
            }
            let first = &entry.payload;
            let id = first.id.clone().unwrap_or_else(|| id_in_name(file));
            adder.part.conversation = first.session_id.as_ref().unwrap_or(&id).clone();
            thread = Some(Thread {
                is_subagent: adder.part.conversation != id,
                turn: id,
                has_records: first.history_base.is_some(),
                ..Thread::default()
            });
        }
        if let Some(thread) = &mut thread {
            thread.take(entry, adder);
        }
        ControlFlow::Continue(())
    });
    trouble.note_in(&mut adder.part);
}

/// A log is named `rollout-2026-03-01T10-00-00-ID`.
fn id_in_name(file: &LogFile) -> String {
    let name = file.path.file_prefix().unwrap_or_default();
    let name = name.to_string_lossy();
    name.splitn(7, '-').last().unwrap_or_default().into()
}

impl Records for Logs<'_> {
    fn fingerprints(&self) -> Vec<u64> {
        self.files.iter().map(hash).collect()
    }

    fn reader(&self) -> Result<impl FnMut(usize, &mut Adder)> {
        let dirs = ProjectDirs::of(self.project)?;
        Ok(move |index: usize, adder: &mut Adder| read(&dirs, &self.files[index], adder))
    }
}

impl Thread {
    fn take(&mut self, entry: Entry, adder: &mut Adder) {
        let payload = entry.payload;
        if let Some(turn) = payload.turn_id.or(payload.id) {
            self.turn = turn;
        }
        self.model = payload.model.or(self.model.take());
        self.has_records |= entry.kind == "token_usage_record";
        let (usage, total) = match (payload.usage.zip(payload.thread_token_usage), payload.info) {
            (Some(record), _) => record,
            (None, Some(count)) if !self.has_records && count.total_token_usage != self.total => {
                (count.last_token_usage, count.total_token_usage)
            }
            _ => return,
        };
        self.total = total;
        adder.add(&Call {
            // A fork that copies its history copies both of these.
            identity: Some(hash((&self.turn, total))),
            is_copy: false,
            at: entry.timestamp.as_millisecond(),
            agent: if self.is_subagent {
                "codex's subagent"
            } else {
                "codex"
            },
            provider: "codex",
            model: self.model.as_deref().unwrap_or(UNKNOWN_MODEL),
            tokens: Some(usage.into()),
            cost: None,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_codexs_logs() {
        let seed = r#"{"timestamp":"2026-01-01T00:00:00Z","type":"event_msg","payload":{"info":{"total_token_usage":{"input_tokens":9},"last_token_usage":{"input_tokens":5,"cached_input_tokens":2}}}}
{"timestamp":"2026-01-01T00:00:01Z","type":"token_usage_record","payload":{"model":"m","usage":{"output_tokens":1},"thread_token_usage":{}}}"#;
        crate::sys::fuzz::run(&[seed], |log| {
            let (mut thread, mut adder) = (Thread::default(), Adder::new(0));
            for entry in log.lines().flat_map(serde_json::from_str::<Entry>) {
                thread.take(entry, &mut adder);
            }
            assert!(adder.part.sums.len() <= log.lines().count());
            for sum in &adder.part.sums {
                assert!(sum.tally.tokens.total() < 1 << 40);
            }
        });
    }
}
