//! A member's question, posted as a comment of its own, since GitHub notifies nobody of an edit.

use super::pull_text::list;
use super::status_comment::Notes;
use crate::github::text::defuse;
use crate::github::{Issue, Written};
use crate::sys::{ids, text};
use crate::task::Task;

const MARKER: &str = "<!-- squad-oc:question ";
const MAX_BYTES: usize = 12_000;

/// A comment with the marker never counts as an answer, whoever wrote it.
pub fn is_question(text: &Written) -> bool {
    text.body.starts_with(MARKER)
}

/// `None` unless the task waits for an answer.
pub fn words(task: &Task) -> Option<String> {
    let question = task.question.as_ref().filter(|_| task.is_asking())?;
    let mut words = format!(
        "**{} has a question**\n\n{}\n\n{}",
        task.member.as_deref().unwrap_or("The team"),
        question.text,
        list(&question.options)
    );
    if !question.recommended.is_empty() {
        words += &format!("\nRecommended: {}\n", question.recommended);
    }
    let how_to_answer = "\nA reply here from someone with write access resumes the work.";
    Some(text::abridge(&words, MAX_BYTES) + how_to_answer)
}

pub fn is_due(issue: &Issue, notes: &Notes, task: &Task) -> bool {
    let is_posted = || {
        let mark = mark(notes, task);
        let mut texts = issue.comments.iter().map(|comment| &comment.text);
        texts.any(|text| text.viewer_did_author && text.body.starts_with(&mark))
    };
    words(task).is_some() && !is_posted()
}

pub fn comment(notes: &Notes, task: &Task) -> Option<String> {
    Some(format!("{}\n{}", mark(notes, task), defuse(&words(task)?)))
}

/// Identifies one asking. It is the same on every machine, and changes after each answer, so that
/// a repeated question is posted again.
fn mark(notes: &Notes, task: &Task) -> String {
    let facts = (&task.trace, &notes.heard, task.guidance.len());
    format!("{MARKER}{} -->", ids::digest(format!("{facts:?}"), 16))
}
