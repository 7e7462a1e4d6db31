//! Events in words, for live progress and `task show`.

use super::{Act, Event, Step, Task};
use crate::sys::text;

/// What `event` means for `task` as it stands before it.
pub fn describe(task: &Task, event: &Event) -> Option<String> {
    let member = task.member.as_deref().unwrap_or_default();
    Some(match event {
        Event::Started(Step::Work) => format!("{member} is working (round {})", task.rounds + 1),
        Event::Started(Step::Consult) => {
            let question = task.question.as_ref()?;
            format!("{member} asks {}: {}", question.to.as_ref()?, question.text)
        }
        Event::Consulted {
            answer: Some(answer),
        } => format!("{} answers: {answer}", task.question.as_ref()?.to.as_ref()?),
        Event::Unapplied => "the merge was undone".into(),
        Event::Moved {
            root: Some(_),
            conflicts,
            ..
        } if task.gather_due && conflicts.is_empty() => "took in the earlier tasks' work".into(),
        Event::Started(Step::Check) => "checking".into(),
        Event::Started(Step::Review) => "reviewing".into(),
        Event::Interrupted => format!("the {} step was interrupted", task.running?),
        Event::Routed { member, reason, .. } => format!("routed to {member}: {reason}"),
        Event::Saved(_) => "partial work was saved".into(),
        Event::Worked(round) => match &round.failure {
            Some(cause) => format!("{member} did not finish: {cause}"),
            None if round.report.summary.is_empty() => return None,
            None => format!("{member}: {}", round.report.summary),
        },
        Event::Checked(run) if run.results.is_empty() => "no check covers this change".into(),
        Event::Checked(run) => run
            .results
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join("; "),
        Event::Reviewed(review) | Event::Judged(review) => review.to_string(),
        Event::Resumed if task.wait().is_some() => "resumed".into(),
        Event::Granted { note: Some(note) } => format!("more rounds granted: {note}"),
        Event::Granted { note: None } => "more rounds granted".into(),
        Event::CiFailed { name, .. } => format!("CI failed: {name}"),
        Event::Moved {
            head: Some(_),
            conflicts,
            ..
        } if conflicts.is_empty() => "brought up to date".into(),
        Event::Moved {
            head: Some(_),
            conflicts,
            ..
        } => format!("conflicts in {}", conflicts.join(", ")),
        Event::Published { commit } => format!("pushed {}", text::head(commit, 8)),
        Event::PullRequest(number) => format!("pull request #{number}"),
        Event::Assigned(assignment) => format!("assigned to the window {}", assignment.window),
        Event::Acted { window, act } => match act {
            Act::Acknowledge => format!("{window} acknowledged it"),
            Act::Close => format!("{window} closed it"),
            _ => format!("{window} has it in its checkout"),
        },
        Event::Delivered { window, round } => {
            format!("{window} delivered: {}", round.report.summary)
        }
        Event::Edited { window, .. } if !task.work_due => {
            format!("{window} edited it after delivery, so its checks and review are void")
        }
        _ => return None,
    })
}

/// The state that `task` has come to rest in, if it has.
pub fn resting(task: &Task) -> Option<String> {
    let state = task.state();
    task.next().is_none().then(|| match task.reason() {
        Some(reason) => format!("{state}: {reason}"),
        None => state.to_string(),
    })
}
