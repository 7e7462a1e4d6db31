//! A task and its steps as spans of a trace.

use jiff::Timestamp;

use crate::task::{State, Step, Task};
use crate::trace::Span;

pub fn of_step(task: &Task, step: Step, began: Timestamp) -> Span {
    let span = root(task).child(&format!("squad-oc.step.{step}"), began);
    span.attribute("squad.step", step)
}

/// The whole task so far. It is written again after each step, so that the trace is whole wherever the task stops.
pub fn of_task(task: &Task) -> Span {
    root(task).finish(task.need().map(|need| need.reason.clone()))
}

fn root(task: &Task) -> Span {
    let began = task.started.unwrap_or(task.created);
    Span::root("squad-oc.task", &task.trace, began)
        .attribute("squad.task.id", task.id)
        .attribute("squad.task.reference", task.reference())
        .attribute("squad.task.state", task.state())
        .attribute("squad.task.rounds", task.rounds)
        .open_if(matches!(
            task.state(),
            State::Queued | State::Working | State::Checking | State::Reviewing
        ))
}
