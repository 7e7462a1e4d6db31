//! The order in which the dashboard and monitor show tasks. Only those on screen are read in full.

use std::cmp::Reverse;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::ledger::Ledger;
use crate::task::{State, Step, Task, TaskId};

/// In the order shown: what waits for the user comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Group {
    NeedsYou,
    Running,
    Ready,
    Queued,
    Ended,
}

#[derive(Default)]
pub struct Board {
    pub tasks: Vec<(TaskId, Group)>,
}

pub struct LiveTask {
    pub task: Task,
    /// What it is doing at this moment.
    pub activity: Option<String>,
}

impl Group {
    pub fn of(state: State) -> Self {
        match state {
            State::NeedsYou => Self::NeedsYou,
            State::Working | State::Checking | State::Reviewing => Self::Running,
            State::Ready => Self::Ready,
            State::Queued | State::Waiting => Self::Queued,
            _ => Self::Ended,
        }
    }
}

impl Board {
    pub fn read(ledger: &Ledger) -> Result<Self> {
        let states = ledger.states()?.into_iter();
        let mut tasks: Vec<_> = states.map(|(id, state)| (id, Group::of(state))).collect();
        tasks.sort_by_key(|&(id, group)| {
            (group, (group == Group::Ended).then_some(Reverse(id)), id)
        });
        Ok(Self { tasks })
    }

    pub fn ids(&self, wanted: Group) -> impl Iterator<Item = TaskId> {
        let tasks = self.tasks.iter().filter(move |(_, group)| *group == wanted);
        tasks.map(|(id, _)| *id)
    }

    pub fn position(&self, wanted: TaskId) -> Option<usize> {
        self.tasks.iter().position(|(id, _)| *id == wanted)
    }
}

impl LiveTask {
    pub fn read(ledger: &Ledger, id: TaskId) -> Result<Self> {
        let task = ledger.get(id)?;
        let activity = match task.running {
            Some(_) => ledger.activity(id)?.map(|entry| entry.text),
            None => at_a_window(ledger, &task)?,
        };
        Ok(Self { task, activity })
    }

    pub fn group(&self) -> Group {
        Group::of(self.task.state())
    }

    /// The model of the latest round of work, or the engine while the model is unknown.
    pub fn model(&self) -> Option<&str> {
        if self.task.assignment.is_some() {
            return Some("window");
        }
        let mut uses = self.task.uses.iter();
        let used = uses.rfind(|used| used.step == Step::Work)?;
        let reported = Some(&used.reported).filter(|model| *model != crate::engine::UNKNOWN_MODEL);
        Some(reported.or(used.requested.as_ref()).unwrap_or(&used.engine))
    }

    /// From its first step until now, or until its last change if it is not running.
    pub fn seconds(&self) -> Option<i64> {
        let end = match self.group() {
            Group::Running => Timestamp::now(),
            _ => self.task.updated,
        };
        Some((end.as_second() - self.task.started?.as_second()).max(0))
    }
}

fn at_a_window(ledger: &Ledger, task: &Task) -> Result<Option<String>> {
    let Some((name, step)) = task.awaited_window().filter(|_| task.reason().is_none()) else {
        return Ok(None);
    };
    let window = ledger.window(name)?;
    Ok(window.map(|it| format!("the {step} is with the window {name} ({})", it.status)))
}
