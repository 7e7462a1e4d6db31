//! What one machine leaves for the next, hidden at the top of the status comment.

pub mod recorded;
pub mod wording;

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::Result;
use crate::github::Written;
use crate::sys::{secrets, text};
use crate::task::Task;

const MARKER: &str = "<!-- squad-oc:status ";
const VERSION: &str = "1";
/// In hex this leaves a quarter of a comment for people.
const MAX_BYTES: usize = 24_000;

/// What Ralph must remember about an issue, beyond its task.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// The keys of everything said that the task has taken in.
    pub heard: BTreeSet<String>,
    /// The labels that asked for the work.
    pub triggers: Vec<String>,
    /// The project whose card asked for it.
    pub project: Option<u32>,
    /// The member label that we apply. GitHub is told of it first, so it never passes for a person's.
    pub label: Option<String>,
    /// The member label of a person's that was last obeyed.
    pub chosen: Option<String>,
    /// How often the issue has been started afresh.
    pub restarts: u32,
    /// The head that the pull request and the commit statuses describe.
    pub described: Option<String>,
    /// `rounds` at that time.
    pub rounds_described: u32,
    /// A head that only adds a newer base to an approved pull request, and so stays here.
    pub unpushed: Option<String>,
    /// A changed path that only a person may merge.
    pub protected: Option<String>,
    /// Until then, a head without checks is one whose CI has not begun.
    pub ci_expected_until: Option<Timestamp>,
    pub rerun: Option<Rerun>,
    /// CI failed on the described head because it failed on the base.
    pub base_broken: bool,
    pub enqueued: bool,
    /// About the described head.
    pub remarks: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Rerun {
    /// The failed jobs that GitHub agreed to run again, and their names.
    pub jobs: Vec<(u64, String)>,
    /// GitHub's answer is not known, so `jobs` are those that it was to be asked about.
    #[serde(default)]
    pub unconfirmed: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    /// Which ledger wrote it.
    pub machine: String,
    /// Changes whenever the comment is worth writing again.
    pub digest: String,
    pub notes: Notes,
    /// Without its body, which the issue has.
    pub task: Task,
}

/// Whoever wrote it: such a comment is never anyone's order.
pub fn is_status(text: &Written) -> bool {
    text.body.starts_with(MARKER)
}

impl Record {
    /// `None` if it is damaged, or from a newer version.
    pub fn read(body: &str) -> Option<Self> {
        let mut words = body.strip_prefix(MARKER)?.split(' ');
        words.next().filter(|version| *version == VERSION)?;
        serde_json::from_slice(&hex::decode(words.next()?).ok()?).ok()
    }

    /// One HTML comment. Hex cannot end it, mention anyone or show a cost.
    pub fn write(&self) -> Result<String> {
        let mut value = serde_json::to_value(self)?;
        value["task"]["body"] = "".into();
        for bytes in [8000, 2000, 500, 100] {
            shorten(&mut value["task"], bytes);
            if value.to_string().len() <= MAX_BYTES {
                break;
            }
        }
        Ok(format!(
            "{MARKER}{VERSION} {} -->",
            hex::encode(value.to_string())
        ))
    }
}

fn shorten(value: &mut Value, bytes: usize) {
    match value {
        Value::String(words) => *words = text::abridge(&secrets::scrub(words), bytes),
        Value::Array(items) => {
            items.drain(..items.len().saturating_sub(bytes / 10));
            items.iter_mut().for_each(|item| shorten(item, bytes));
        }
        Value::Object(fields) => fields.values_mut().for_each(|field| shorten(field, bytes)),
        _ => {}
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::git::Revision;
    use crate::task::NewTask;

    #[test]
    fn the_largest_task_fits_a_comment_and_takes_no_secret_along() {
        let base = Revision {
            commit: "c".repeat(40),
            tree: "t".repeat(40),
        };
        let mut task = Task::new(
            1,
            NewTask::default(),
            base.clone(),
            3,
            Timestamp::UNIX_EPOCH,
        );
        task.summary = format!("--> ghp_{}", "a1".repeat(18));
        task.guidance = vec!["é\"".repeat(5000); 150];
        task.learned = task.guidance.clone();
        let record = Record {
            machine: "m".into(),
            digest: "d".into(),
            notes: Notes::default(),
            task,
        };
        let comment = record.write().unwrap();
        assert!(comment.len() < 50_000 && comment.matches("-->").count() == 1);
        let task = Record::read(&comment).unwrap().task;
        assert_eq!((task.base, task.summary.as_str()), (base, "--> [redacted]"));
        assert!(Record::read(&comment.replacen(" 1 ", " 2 ", 1)).is_none());
    }

    #[test]
    fn fuzz_records() {
        let base = Revision {
            commit: "c".into(),
            tree: "t".into(),
        };
        let task = Task::new(1, NewTask::default(), base, 3, Timestamp::UNIX_EPOCH);
        let (machine, digest, notes) = ("m".into(), "d".into(), Notes::default());
        let record = Record {
            machine,
            digest,
            notes,
            task,
        };
        let written = record.write().unwrap();
        crate::sys::fuzz::run(&[&written[..100], "--> @a \"b\""], |words| {
            let mut record = Record::read(words).unwrap_or_else(|| record.clone());
            record.task.guidance = vec![words.into(); 3];
            record.notes.remarks = vec![text::abridge(words, 400)];
            let comment = record.write().unwrap();
            assert!(comment.len() < 50_000 && comment.matches("-->").count() == 1);
            assert_eq!(
                Record::read(&comment).unwrap().notes.remarks,
                record.notes.remarks
            );
        });
    }
}
