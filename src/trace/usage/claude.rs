//! Claude Code's logs: `projects/FOLDER/SESSION.jsonl`, and its subagents' under `FOLDER/SESSION/`.

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;

use super::log_file::{self, LogFile};
use super::sums::{Adder, Call};
use super::{Records, hash, short_title};
use crate::engine::Tokens;
use crate::error::Result;
use crate::team::Project;
use crate::trace::ProjectDirs;

/// Claude Code cuts a folder's name here, and adds a hash.
const LONGEST_FOLDER: usize = 200;

pub struct Logs<'a> {
    project: &'a Project,
    /// Each session's id and files, the one written longest ago first. Older versions do not flag a
    /// fork's copy of a call, which then counts for the first session that has it.
    sessions: Vec<(String, Vec<LogFile>)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    message: Option<Message>,
    cwd: Option<PathBuf>,
    timestamp: Option<Timestamp>,
    requested_model: Option<String>,
    /// Set on a fork's copy of a call.
    request_session_id: Option<String>,
    #[serde(alias = "aiTitle")]
    custom_title: Option<String>,
    /// Claude Code's own running totals, by the model that it asked for.
    model_usage: Option<HashMap<String, Totals>>,
    #[serde(default)]
    has_unknown_model_cost: bool,
}

impl log_file::Entry for Entry {
    const WORDS: &[&str] = &["\"usage\"", "\"cost-state\"", "Title\":"];
    const TYPES: &[&str] = &["assistant", "cost-state"];
}

#[derive(Deserialize)]
struct Message {
    id: String,
    model: String,
    usage: Usage,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
    input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    output_tokens_details: Option<OutputDetails>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OutputDetails {
    thinking_tokens: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Totals {
    input_tokens: f64,
    output_tokens: f64,
    cache_read_input_tokens: f64,
    cache_creation_input_tokens: f64,
    #[serde(rename = "costUSD")]
    cost: f64,
}

/// A call is logged once for each block of its answer, and the last line has its final counts.
#[derive(Default)]
struct Session {
    calls: BTreeMap<String, Logged>,
    totals: HashMap<String, Totals>,
    title: String,
}

struct Logged {
    at: Timestamp,
    model: String,
    priced_as: String,
    tokens: Tokens,
    by_subagent: bool,
    is_copy: bool,
}

impl<'a> Logs<'a> {
    pub fn of(
        project: &'a Project,
        dirs: &ProjectDirs,
        problems: &mut Vec<String>,
    ) -> Result<Self> {
        let top = log_file::home("CLAUDE_CONFIG_DIR", ".claude")?.join("projects");
        let ours: Vec<_> = dirs.roots().map(folder_name).collect();
        let mut sessions: BTreeMap<String, Vec<LogFile>> = BTreeMap::new();
        let folders = walkdir::WalkDir::new(top).min_depth(1).max_depth(1);
        for (folder, _) in log_file::list(folders, problems) {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            // This only narrows the search, as `app-old` and `app/old` get the same name.
            if !ours.iter().any(|ours| name.starts_with(ours)) {
                continue;
            }
            for file in LogFile::under(&folder, problems) {
                let session = file.path.strip_prefix(&folder)?.iter().next();
                let session = session.unwrap_or_default().to_string_lossy();
                let session = session.trim_end_matches(".jsonl").to_owned();
                sessions.entry(session).or_default().push(file);
            }
        }
        let mut sessions = Vec::from_iter(sessions);
        sessions.sort_by_key(|(_, files)| files.iter().map(|file| file.modified).max());
        Ok(Self { project, sessions })
    }
}

fn read(dirs: &ProjectDirs, id: &str, files: &[LogFile], adder: &mut Adder) {
    let mut session = Session::default();
    // `cwd` follows the agent's shell, but a session belongs to the folder that it was started in.
    let mut is_ours = None;
    for file in files.iter().rev() {
        let by_subagent = file.path.file_stem() != Some(id.as_ref());
        let problems = file.entries(|entry: Entry| {
            is_ours = is_ours.or_else(|| Some(dirs.holds(entry.cwd.as_ref()?)));
            session.take(entry, by_subagent);
            match is_ours {
                Some(false) => ControlFlow::Break(()),
                _ => ControlFlow::Continue(()),
            }
        });
        if is_ours == Some(false) {
            return adder.part.problems.clear();
        }
        problems.note_in(&mut adder.part);
    }
    if is_ours == Some(true) {
        adder.part.conversation = id.into();
        session.add_to(adder);
    }
}

impl Records for Logs<'_> {
    fn fingerprints(&self) -> Vec<u64> {
        self.sessions.iter().map(hash).collect()
    }

    fn reader(&self) -> Result<impl FnMut(usize, &mut Adder)> {
        let dirs = ProjectDirs::of(self.project)?;
        Ok(move |index: usize, adder: &mut Adder| {
            let (id, files) = &self.sessions[index];
            read(&dirs, id, files, adder);
        })
    }
}

impl Session {
    fn take(&mut self, entry: Entry, by_subagent: bool) {
        if let Some(totals) = entry.model_usage {
            self.totals = if entry.has_unknown_model_cost {
                HashMap::new()
            } else {
                totals
            };
        }
        if let Some(title) = entry.custom_title {
            self.title = short_title(&title);
        }
        if let (Some(message), Some(at)) = (entry.message, entry.timestamp) {
            let logged = Logged {
                at,
                priced_as: entry
                    .requested_model
                    .unwrap_or_else(|| message.model.clone()),
                model: message.model,
                tokens: message.usage.tokens(),
                by_subagent,
                is_copy: entry.request_session_id.is_some(),
            };
            self.calls.insert(message.id, logged);
        }
    }

    fn add_to(self, adder: &mut Adder) {
        for (id, call) in &self.calls {
            // `opus[1m]` is the same model with a longer context.
            let is_named = |name: &str| name.split('[').next() == call.priced_as.split('[').next();
            let totals = self.totals.iter().find(|(name, _)| is_named(name));
            adder.add(&Call {
                identity: Some(hash(id)),
                is_copy: call.is_copy,
                at: call.at.as_millisecond(),
                agent: if call.by_subagent {
                    "claude's subagent"
                } else {
                    "claude"
                },
                provider: "claude",
                model: &call.model,
                tokens: Some(call.tokens),
                cost: totals.and_then(|(_, totals)| totals.share_of(call.tokens)),
            });
        }
        adder.part.title = self.title;
    }
}

impl Usage {
    fn tokens(&self) -> Tokens {
        let thinking = self.output_tokens_details.as_ref();
        let output = self.output_tokens.unwrap_or(0);
        let reasoning = thinking.map_or(0, |it| it.thinking_tokens.min(output));
        Tokens {
            input: self.input_tokens.unwrap_or(0).into(),
            output: (output - reasoning).into(),
            reasoning: reasoning.into(),
            cache_read: self.cache_read_input_tokens.unwrap_or(0).into(),
            cache_write: self.cache_creation_input_tokens.unwrap_or(0).into(),
        }
    }
}

impl Totals {
    /// The logs price a session, not a call. So its cost is shared out by the usual ratios of prices.
    fn share_of(&self, call: Tokens) -> Option<f64> {
        let weigh = |[input, output, read, written]: [f64; 4]| {
            input + 5.0 * output + 0.1 * read + 1.25 * written
        };
        let whole = weigh([
            self.input_tokens,
            self.output_tokens,
            self.cache_read_input_tokens,
            self.cache_creation_input_tokens,
        ]);
        let output = call.output + call.reasoning;
        let own = weigh([call.input, output, call.cache_read, call.cache_write].map(|n| n as f64));
        Some(self.cost * own / whole).filter(|cost| cost.is_finite() && *cost > 0.0)
    }
}

fn folder_name(folder: &Path) -> String {
    let plain = |unit| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() => byte.into(),
        _ => '-',
    };
    let path = folder.to_string_lossy();
    let units = path.encode_utf16().take(LONGEST_FOLDER);
    units.map(plain).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_claudes_logs() {
        let seed = r#"{"timestamp":"9999-12-30T00:00:00Z","message":{"id":"a","model":"m","usage":{"input_tokens":1,"output_tokens":2,"output_tokens_details":{"thinking_tokens":1}}}}
{"aiTitle":"é","modelUsage":{"m[1m]":{"inputTokens":1,"outputTokens":2e0,"costUSD":0.5}}}"#;
        crate::sys::fuzz::run(&[seed], |log| {
            let (mut session, mut adder) = (Session::default(), Adder::new(0));
            for entry in log.lines().flat_map(serde_json::from_str::<Entry>) {
                session.take(entry, false);
            }
            session.add_to(&mut adder);
            let mut costs = adder.part.sums.iter().map(|sum| sum.tally.usd);
            assert!(costs.all(|usd| usd.is_finite() && usd >= 0.0));
        });
    }
}
