//! What windows say to each other, and what the program tells them, with receipts.

use jiff::Timestamp;
use rusqlite::{Params, Transaction, params};
use serde::Serialize;

use super::Ledger;
use crate::error::{Error, Result};
use crate::task::TaskId;

/// The sender of notices.
pub const PROGRAM: &str = "squad-oc";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum LetterKind {
    Message,
    Question,
    Answer,
    /// From the program, about a task.
    Notice,
}

#[derive(Debug, Clone, Serialize)]
pub struct Letter {
    pub id: i64,
    pub from: String,
    pub to: String,
    pub kind: LetterKind,
    pub task: Option<TaskId>,
    pub text: String,
    pub sent: Timestamp,
    /// When it was handed to its recipient.
    pub read: Option<Timestamp>,
    /// The letter that answers it.
    pub answer: Option<i64>,
    /// The letter that it answers.
    pub answers: Option<i64>,
}

#[derive(Clone, Copy)]
pub struct Draft<'a> {
    pub from: &'a str,
    pub kind: LetterKind,
    pub task: Option<TaskId>,
    pub text: &'a str,
    pub answers: Option<i64>,
}

impl Letter {
    /// The confirmation that the sender is shown.
    pub fn dispatch(&self) -> String {
        format!("Sent m{} to {}", self.id, self.to)
    }

    pub fn receipt(&self) -> String {
        match (self.answer, self.read, self.kind) {
            (Some(answer), ..) => format!("answered in m{answer}"),
            (None, None, _) => "unread".into(),
            (None, Some(_), LetterKind::Question) => "read, not answered".into(),
            (None, Some(_), _) => "read".into(),
        }
    }
}

/// The text is indented, so that no line of it can pass for the heading of another letter.
impl std::fmt::Display for Letter {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self {
            id, from, to, kind, ..
        } = self;
        write!(formatter, "m{id} {kind} from {from} to {to}")?;
        if let Some(answered) = self.answers {
            write!(formatter, ", on m{answered}")?;
        }
        if let Some(task) = self.task {
            write!(formatter, ", about t{task}")?;
        }
        write!(formatter, " ({})", self.receipt())?;
        let mut lines = self.text.lines();
        lines.try_for_each(|line| write!(formatter, "\n    {line}"))
    }
}

impl Ledger {
    /// One letter for each of `recipients`: all of them, or none.
    pub fn post(&self, draft: Draft, recipients: &[String]) -> Result<Vec<Letter>> {
        self.store.write(|transaction| {
            let one = |to: &String| self.letter(post(transaction, draft, to)?);
            recipients.iter().map(one).collect()
        })
    }

    pub fn letter(&self, id: i64) -> Result<Letter> {
        self.letters("id = ?", [id])?.pop().ok_or_else(|| {
            Error::new(format!("there is no letter m{id}")).hint("your mail shows each letter's id")
        })
    }

    /// Returns the oldest unread letters, and marks them as read.
    pub fn take_mail(&self, to: &str, most: u32) -> Result<Vec<Letter>> {
        if self.unread(to)? == 0 {
            return Ok(Vec::new());
        }
        self.store.write(|transaction| {
            let oldest = "recipient = ? AND read IS NULL ORDER BY id LIMIT ?";
            let (mut letters, now) = (self.letters(oldest, params![to, most])?, Timestamp::now());
            for letter in &mut letters {
                let sql = "UPDATE mail SET read = ? WHERE id = ?";
                transaction.execute(sql, [now.as_millisecond(), letter.id])?;
                letter.read = Some(now);
            }
            Ok(letters)
        })
    }

    pub fn unread(&self, to: &str) -> Result<u32> {
        let sql = "SELECT count(*) FROM mail WHERE recipient = ? AND read IS NULL";
        self.store.value(sql, [to])
    }

    /// The newest letters that `to` has read, and the questions that it has read and not answered.
    pub fn read_mail(&self, to: &str, most: u32) -> Result<Vec<Letter>> {
        let newest = |condition| {
            format!(
                "SELECT id FROM (SELECT id FROM mail WHERE recipient = ?1 AND read NOT NULL \
                 {condition} ORDER BY id DESC LIMIT ?2)"
            )
        };
        let read = newest("");
        let open = newest("AND kind = 'question' AND answer IS NULL");
        self.letters(&format!("id IN ({read} UNION {open})"), params![to, most])
    }

    /// The newest questions that `to` has not answered, read or not.
    pub fn open_questions(&self, to: &str, most: u32) -> Result<Vec<Letter>> {
        let open =
            "recipient = ? AND kind = 'question' AND answer IS NULL ORDER BY id DESC LIMIT ?";
        self.letters(open, params![to, most])
    }

    pub fn sent_mail(&self, from: &str, most: u32) -> Result<Vec<Letter>> {
        self.letters("sender = ? ORDER BY id DESC LIMIT ?", params![from, most])
    }

    /// Everyone's newest letters, of those after the one with id `seen`.
    pub fn mail_after(&self, seen: i64, most: u32) -> Result<Vec<Letter>> {
        self.letters("id > ? ORDER BY id DESC LIMIT ?", params![seen, most])
    }

    /// The newest letters that windows and the user have written about a task.
    pub fn mail_about(&self, task: TaskId, most: u32) -> Result<Vec<Letter>> {
        let condition = "task = ? AND kind != 'notice' ORDER BY id DESC LIMIT ?";
        self.letters(condition, params![task, most])
    }

    /// Oldest first.
    fn letters(&self, condition: &str, values: impl Params) -> Result<Vec<Letter>> {
        let sql = format!(
            "SELECT id, sender, recipient, kind, task, text, sent, read, answer, answers
             FROM mail WHERE {condition}"
        );
        let mut letters = self.store.rows(&sql, values, |row| {
            let read: Option<i64> = row.get(7)?;
            Ok(Letter {
                id: row.get(0)?,
                from: row.get(1)?,
                to: row.get(2)?,
                kind: row.get_ref(3)?.as_str()?.parse()?,
                task: row.get(4)?,
                text: row.get(5)?,
                sent: Timestamp::from_millisecond(row.get(6)?)?,
                read: read.map(Timestamp::from_millisecond).transpose()?,
                answer: row.get(8)?,
                answers: row.get(9)?,
            })
        })?;
        letters.sort_by_key(|letter| letter.id);
        Ok(letters)
    }
}

fn post(transaction: &Transaction, draft: Draft, to: &str) -> Result<i64> {
    let sql = "INSERT INTO mail (sender, recipient, kind, task, text, sent, answers)
               VALUES (?, ?, ?, ?, ?, ?, ?)";
    let (kind, now) = (draft.kind.to_string(), Timestamp::now().as_millisecond());
    let values = params![
        draft.from,
        to,
        kind,
        draft.task,
        draft.text,
        now,
        draft.answers
    ];
    transaction.execute(sql, values)?;
    let id = transaction.last_insert_rowid();
    if let Some(answered) = draft.answers {
        let sql = "UPDATE mail SET answer = ?, read = coalesce(read, ?) WHERE id = ?";
        transaction.execute(sql, [id, now, answered])?;
    }
    Ok(id)
}

/// Each of `notices` is a window's name and what to tell it about `task`.
pub(super) fn post_notices(
    transaction: &Transaction,
    task: TaskId,
    notices: &[(String, String)],
) -> Result<()> {
    for (window, text) in notices {
        let draft = Draft {
            from: PROGRAM,
            kind: LetterKind::Notice,
            task: Some(task),
            text,
            answers: None,
        };
        post(transaction, draft, window)?;
    }
    Ok(())
}

/// A window that acts on a task knows the task's state, so earlier notices need not wake it.
pub(super) fn mark_notices_read(
    transaction: &Transaction,
    window: &str,
    task: TaskId,
) -> Result<()> {
    let sql = "UPDATE mail SET read = ?
               WHERE recipient = ? AND read IS NULL AND task = ? AND kind = 'notice'";
    let now = Timestamp::now().as_millisecond();
    transaction.execute(sql, params![now, window, task])?;
    Ok(())
}
