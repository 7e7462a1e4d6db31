//! One issue, with all that GitHub and the ledger know about it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Options;
use super::authority::{Orders, Said, Trust, name_of};
use super::status_comment::{Notes, Record, is_status};
use crate::error::Result;
use crate::github::{Actor, Comment, Discussion, Issue, Pull};
use crate::ledger::Ledger;
use crate::sys::text;
use crate::task::{Hold, Task};

/// Half of what a task's body may be.
const MAX_COMMENT_BYTES: usize = 128 << 10;

pub struct Case {
    pub issue: Issue,
    pub orders: Orders,
    pub custody: Custody,
    /// Our status comment's id, and the digest in it.
    pub status: Option<(String, String)>,
    /// From the ledger or, if another machine had it last, from the status comment.
    pub task: Option<Task>,
    pub notes: Notes,
    pub pull: Option<Pull>,
    pub discussion: Option<Discussion>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Custody {
    /// This ledger has the last word on it, or nobody has.
    Here,
    /// Another machine has, under our account.
    Elsewhere,
    /// Why it is not ours to touch.
    Foreign(String),
}

/// This machine's copy, which is ahead of the status comment after a crash.
#[derive(Default, Serialize, Deserialize)]
pub struct Local {
    pub notes: Notes,
    /// The digest of the other machine's record that the ledger took over.
    pub adopted: Option<String>,
    /// Actions that failed in a row.
    pub failures: u32,
}

impl Local {
    pub fn load(ledger: &Ledger, number: u64) -> Result<Self> {
        Ok(ledger
            .store
            .note(&format!("ralph/{number}"))?
            .unwrap_or_default())
    }

    pub fn change(ledger: &Ledger, number: u64, change: impl FnOnce(&mut Self)) -> Result<()> {
        let mut local = Self::load(ledger, number)?;
        change(&mut local);
        ledger.store.set_note(&format!("ralph/{number}"), &local)
    }
}

/// It has a step to do, now or later.
pub fn is_active(task: &Task) -> bool {
    task.next().is_some() || task.wait().is_some()
}

pub fn has_ended(task: &Task) -> bool {
    matches!(task.hold, Some(Hold::Merged | Hold::Discarded { .. }))
}

impl Case {
    /// The pull request is for the caller to add, once it knows its number from the task.
    pub fn open(
        issue: Issue,
        ledger: &Ledger,
        machine: &str,
        trust: &Trust,
        options: &Options,
    ) -> Result<Self> {
        let local = Local::load(ledger, issue.number)?;
        let own = status_comments(&issue, trust).find(|comment| comment.text.viewer_did_author);
        let record = own.and_then(|comment| Record::read(&comment.text.body));
        // One copied from another issue must not send this one's work to that branch.
        let record = record.filter(|record| {
            record
                .task
                .branch
                .starts_with(&format!("squad/{}-", issue.number))
        });
        let digest = record.as_ref().map(|record| record.digest.clone());
        let status = own.map(|comment| (comment.id.clone(), digest.clone().unwrap_or_default()));
        let (custody, task, notes) = match (record, ledger.for_issue(issue.number)?) {
            (Some(record), Some(task)) if record.machine == machine || digest == local.adopted => {
                (Custody::Here, Some(task), local.notes)
            }
            (Some(record), _) => (Custody::Elsewhere, Some(record.task), record.notes),
            (None, Some(task)) => (Custody::Here, Some(task), local.notes),
            (None, None) => (unclaimed(&issue, trust), None, Notes::default()),
        };
        let orders = read_orders(&issue, None, &notes, trust, options);
        Ok(Self {
            issue,
            orders,
            custody,
            status,
            task,
            notes,
            pull: None,
            discussion: None,
        })
    }

    pub fn add_pull(
        &mut self,
        pull: Pull,
        discussion: Option<Discussion>,
        trust: &Trust,
        options: &Options,
    ) {
        self.orders = read_orders(
            &self.issue,
            discussion.as_ref(),
            &self.notes,
            trust,
            options,
        );
        (self.pull, self.discussion) = (Some(pull), discussion);
    }

    /// What has been said that the task has not taken in.
    pub fn news(&self) -> impl Iterator<Item = &Said> {
        self.orders
            .said
            .iter()
            .filter(|said| !self.notes.heard.contains(&said.key))
    }

    pub fn keys(&self) -> BTreeSet<String> {
        self.orders
            .said
            .iter()
            .map(|said| said.key.clone())
            .collect()
    }

    pub fn asks_retry(&self) -> bool {
        self.orders
            .retry
            .as_ref()
            .is_some_and(|key| !self.notes.heard.contains(key))
    }

    /// A task's title and body: the issue, then the comments that count.
    pub fn assignment(&self) -> Option<(String, String)> {
        let (title, body) = self.orders.text.as_ref().ok()?;
        let comments = words_in(self.orders.said.iter().skip(1));
        let body = text::abridge(body, MAX_COMMENT_BYTES - 100);
        Some((
            title.clone(),
            [Some(body), comments]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join("\n\n"),
        ))
    }
}

pub fn words_in<'a>(said: impl Iterator<Item = &'a Said>) -> Option<String> {
    let words: Vec<_> = said.filter_map(|said| said.words.as_deref()).collect();
    (!words.is_empty()).then(|| text::tail(&words.join("\n\n"), MAX_COMMENT_BYTES).to_owned())
}

/// Those that some Ralph wrote. An outsider's imitation is not among them.
fn status_comments<'a>(issue: &'a Issue, trust: &'a Trust) -> impl Iterator<Item = &'a Comment> {
    issue.comments.iter().filter(|comment| {
        let (text, author) = (&comment.text, comment.text.author.as_ref());
        let is_app = author.is_some_and(|author| !Actor::is_user(author));
        is_status(text) && (text.viewer_did_author || is_app || trust.writes(author))
    })
}

fn unclaimed(issue: &Issue, trust: &Trust) -> Custody {
    match status_comments(issue, trust)
        .next()
        .map(|comment| &comment.text)
    {
        None => Custody::Here,
        Some(text) if text.viewer_did_author => {
            Custody::Foreign("its status comment is damaged, or from a newer squad-oc".into())
        }
        Some(text) => Custody::Foreign(format!(
            "it is worked under the account {}",
            name_of(text.author.as_ref())
        )),
    }
}

fn read_orders(
    issue: &Issue,
    discussion: Option<&Discussion>,
    notes: &Notes,
    trust: &Trust,
    options: &Options,
) -> Orders {
    let recorded = status_comments(issue, trust)
        .filter_map(|comment| Record::read(&comment.text.body)?.notes.label);
    let ours: Vec<_> = recorded.chain(notes.label.clone()).collect();
    Orders::read(issue, discussion, &ours, trust, options)
}
