//! Recording a decision, and retiring the ones that it replaces.

use std::path::Path;

use jiff::civil::Date;

use super::entry::{Entry, SUPERSEDED_BY, Status};
use super::file::MemoryFile;
use super::scribe::{inline, neutral_title};
use super::source::{self, DECISIONS};
use crate::error::{Error, Result};
use crate::sys::changes::Changes;
use crate::sys::{files, text};

const MAX_TEXT_BYTES: usize = 2000;
const NAME_BYTES: usize = 120;

#[derive(Debug)]
pub struct Decision<'a> {
    pub text: &'a str,
    /// What the owner said, which is kept letter for letter.
    pub quote: Option<&'a str>,
    pub by: &'a str,
    pub task: Option<&'a str>,
    pub date: Date,
    pub standing: bool,
    /// Each an entry's id, or words from its title.
    pub supersedes: &'a [String],
}

#[derive(Debug, serde::Serialize)]
pub struct Recorded {
    pub id: String,
    pub title: String,
    /// False if the same decision was in force already.
    pub new: bool,
    /// The titles of the entries that it replaces.
    pub superseded: Vec<String>,
}

/// An entry that is to be superseded, and every file that has a copy of it.
struct Older {
    id: String,
    title: String,
    paths: Vec<String>,
}

pub fn decide(changes: &mut Changes, team: &Path, decision: &Decision) -> Result<Recorded> {
    let mut statement = statement(decision.text)?;
    statement.extend(decision.quote.map(exact_words).transpose()?);
    let mut file = MemoryFile::open(changes, team, DECISIONS)?;
    let same = |file: &MemoryFile| {
        file.entries().into_iter().find(|entry| {
            let wanted = entry.status == Status::Standing
                || entry.status == Status::Ordinary && !decision.standing;
            let has = |line| entry.body(file.text()).lines().any(|own| own == line);
            wanted && !entry.is_container && statement.lines().all(has)
        })
    };
    let existing = same(&file).map(|entry| entry.id(file.text()));
    let older = decision.supersedes.iter();
    let older = older.map(|name| find_older(team, name, existing.as_deref()));
    let older = older.collect::<Result<Vec<_>>>()?;
    if existing.is_none() {
        file.insert_at_top(&render(decision, &statement, &older));
    }
    let entry = same(&file).ok_or_else(|| {
        let message = format!("a new entry at the top of {DECISIONS} would not be read");
        Error::new(message).hint("close the code block or comment that is left open there")
    })?;
    file.stage(changes)?;
    let id = entry.id(file.text());
    for old in &older {
        for path in &old.paths {
            retire(changes, team, path, &old.id, &entry.title)?;
        }
    }
    Ok(Recorded {
        id,
        title: entry.title,
        new: existing.is_none(),
        superseded: older.into_iter().map(|old| old.title).collect(),
    })
}

fn statement(typed: &str) -> Result<String> {
    let line = inline(typed, usize::MAX);
    if line.is_empty() {
        Err(Error::usage("the decision is empty").hint("say what was decided, in quotes"))
    } else if line.len() > MAX_TEXT_BYTES {
        let message = format!("the decision is longer than {MAX_TEXT_BYTES} bytes");
        Err(Error::usage(message).hint(format!("shorten it, or write it in {DECISIONS} yourself")))
    } else {
        Ok(format!("- **Decision:** {line}"))
    }
}

/// As a JSON string, which is one line and loses no space or line break.
fn exact_words(quote: &str) -> Result<String> {
    if quote.trim().is_empty() || quote.len() > MAX_TEXT_BYTES {
        let message = format!("the quote must have 1 to {MAX_TEXT_BYTES} bytes");
        return Err(Error::usage(message).hint("quote the sentences that decide it"));
    }
    let quote = serde_json::to_string(quote)?;
    Ok(format!("\n- **Exact words:** {quote}"))
}

fn render(decision: &Decision, statement: &str, older: &[Older]) -> String {
    let title = neutral_title(decision.text, "Decision");
    let status = if decision.standing {
        "standing rule"
    } else {
        "accepted"
    };
    let fields = [("Status", status), ("By", decision.by)].into_iter();
    let fields = fields.chain(decision.task.map(|task| ("Task", task)));
    let fields = fields.chain(older.iter().map(|old| ("Supersedes", old.title.as_str())));
    let fields =
        fields.map(|(name, value)| format!("- **{name}:** {}\n", inline(value, NAME_BYTES)));
    let fields: String = fields.collect();
    format!("### {} — {title}\n\n{fields}{statement}\n", decision.date)
}

/// `except` is the new decision itself, when the command is repeated.
fn find_older(team: &Path, name: &str, except: Option<&str>) -> Result<Older> {
    let wanted = text::one_line(name).to_lowercase();
    let mut found: Vec<Older> = Vec::new();
    for source in source::list(team)? {
        let text = files::read_text(&team.join(&source.path))?.unwrap_or_default();
        for entry in source.kind.entries(&text) {
            let id = entry.id(&text);
            let is_named = id == wanted || entry.title.to_lowercase().contains(&wanted);
            if !is_named || except == Some(&id) || entry.status == Status::Sample {
                continue;
            }
            if entry.is_container && id == wanted {
                let hint = format!("change or remove the note in {}", source.path);
                return Err(
                    Error::new(format!("{id} is a list of notes, not one entry")).hint(hint),
                );
            }
            match found.iter_mut().find(|old| old.id == id) {
                Some(old) => old.paths.push(source.path.clone()),
                None if entry.is_container => {}
                None => found.push(Older {
                    id,
                    title: entry.title,
                    paths: vec![source.path.clone()],
                }),
            }
            if found.len() > 1 {
                return Err(ambiguous(name, &found));
            }
        }
    }
    found.pop().ok_or_else(|| {
        Error::new(format!("no entry has the id or title `{name}`"))
            .hint("`squad-oc recall WORDS` shows each entry's id")
    })
}

fn ambiguous(name: &str, found: &[Older]) -> Error {
    let show = |old: &Older| format!("{} ({})", old.id, old.title);
    let examples = found.iter().map(show).collect::<Vec<_>>().join(" and ");
    Error::new(format!("`{name}` fits several entries, such as {examples}")).hint("give the id")
}

/// The mark goes in the old entry itself, where a person or an agent reading the file sees it.
fn retire(changes: &mut Changes, team: &Path, path: &str, id: &str, by: &str) -> Result<()> {
    let mut file = MemoryFile::open(changes, team, path)?;
    let is_old = |entry: &Entry| entry.status != Status::Superseded && entry.id(file.text()) == id;
    let copies: Vec<_> = file.entries().into_iter().filter(is_old).collect();
    for entry in copies.iter().rev() {
        file.insert(entry.body_start, &format!("{SUPERSEDED_BY} {by}\n"));
    }
    file.stage(changes)
}
