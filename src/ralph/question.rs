//! A member's question as a comment of its own, since GitHub notifies nobody of an edit.

use super::case::Case;
use super::pull_text::list;
use crate::github::Written;
use crate::github::text::defuse;
use crate::sys::{ids, text};
use crate::task::{NeedKind, Task};

const MARKER: &str = "<!-- squad-oc:question ";
const MAX_BYTES: usize = 12_000;

/// Whoever wrote it: such a comment is never an answer.
pub fn is_question(text: &Written) -> bool {
    text.body.starts_with(MARKER)
}

/// `None` unless the task waits for an answer.
pub fn words(task: &Task) -> Option<String> {
    let waits = task.need()?.kind == NeedKind::Question;
    let question = task.question.as_ref().filter(|_| waits)?;
    let mut words = format!(
        "**{} has a question**\n\n{}\n\n{}",
        task.member.as_deref().unwrap_or("The team"),
        question.text,
        list(&question.options)
    );
    if !question.recommended.is_empty() {
        words += &format!("\nRecommended: {}\n", question.recommended);
    }
    let way_on = "\nA reply here from someone with write access resumes the work.";
    Some(text::abridge(&words, MAX_BYTES) + way_on)
}

pub fn is_due(case: &Case, task: &Task) -> bool {
    let is_posted = || {
        let mark = mark(case, task);
        let mut texts = case.issue.comments.iter().map(|comment| &comment.text);
        texts.any(|text| text.viewer_did_author && text.body.starts_with(&mark))
    };
    words(task).is_some() && !is_posted()
}

pub fn comment(case: &Case, task: &Task) -> Option<String> {
    Some(format!("{}\n{}", mark(case, task), defuse(&words(task)?)))
}

/// The same on every machine, and another after each answer, even if the question is not.
fn mark(case: &Case, task: &Task) -> String {
    let facts = (&task.trace, &case.notes.heard, task.guidance.len());
    format!("{MARKER}{} -->", ids::digest(format!("{facts:?}"), 16))
}
