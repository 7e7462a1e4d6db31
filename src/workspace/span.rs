//! The span at the root of a task's trace.

use crate::task::{State, Task};
use crate::trace::Span;

pub fn root_span(task: &Task) -> Span {
    let span = Span::root(
        "squad-oc.task",
        &task.trace,
        task.started.unwrap_or(task.created),
    );
    let span = span
        .attribute("squad.task.id", task.id)
        .attribute("squad.task.reference", task.reference());
    span.attribute("squad.task.state", task.state())
        .attribute("squad.task.rounds", task.rounds)
        .open_if(matches!(
            task.state(),
            State::Queued | State::Working | State::Checking | State::Reviewing
        ))
}
