//! The order of the tasks, and one task's row. Only the rows on show are read in full.

use std::cmp::Reverse;

use jiff::Timestamp;

use crate::error::Result;
use crate::sys::text;
use crate::task::{Ledger, State, Step, Task, TaskId};
use crate::ui;

/// In the order shown: what waits for the user comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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

pub struct Row {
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

impl Row {
    pub fn read(ledger: &Ledger, id: TaskId) -> Result<Self> {
        let task = ledger.get(id)?;
        let activity = match task.running {
            Some(_) => ledger.activity(id)?.map(|entry| entry.text),
            None => None,
        };
        Ok(Self { task, activity })
    }

    pub fn group(&self) -> Group {
        Group::of(self.task.state())
    }

    /// The member's in its latest round, or only the engine while that is all that is known.
    pub fn model(&self) -> Option<&str> {
        let used = self
            .task
            .uses
            .iter()
            .rfind(|used| used.step == Step::Work)?;
        let reported = Some(&used.reported).filter(|model| *model != "unknown");
        Some(reported.or(used.requested.as_ref()).unwrap_or(&used.engine))
    }

    /// From its first step until now, or until it came to rest.
    pub fn seconds(&self) -> Option<i64> {
        let end = self
            .task
            .running
            .map_or(self.task.updated, |_| Timestamp::now());
        Some((end.as_second() - self.task.started?.as_second()).max(0))
    }

    /// Id, state, member, model, time and cost.
    pub fn cells(&self) -> [String; 6] {
        let task = &self.task;
        let model = self.model().and_then(|model| model.rsplit('/').next());
        let cost = match task.spend.cost() {
            _ if task.spend.tokens == 0 => None,
            Some(_) => Some(task.spend.to_string()),
            None => Some("unpriced".into()),
        };
        let cells = [
            Some(task.reference()),
            Some(task.state().to_string()),
            task.member.clone(),
            model.map(String::from),
            self.seconds().map(clock),
            cost,
        ];
        cells.map(|cell| cell.map_or("-".into(), |cell| plain(&cell)))
    }
}

/// `text` as one line that a terminal only shows.
pub fn plain(text: &str) -> String {
    ui::printable(&text::one_line(text)).into_owned()
}

/// At most five characters wide, for as long as a task could last.
fn clock(seconds: i64) -> String {
    let (minutes, hours) = (seconds / 60, seconds / 3600);
    match hours {
        0 => format!("{minutes}:{:02}", seconds % 60),
        1..48 => format!("{hours}h{:02}", minutes % 60),
        _ => format!("{}d", hours / 24),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_clock_changes_its_unit_to_stay_narrow() {
        let shown = [7, 3599, 3600, 172_799, 172_800].map(super::clock);
        assert_eq!(shown, ["0:07", "59:59", "1h00", "47h59", "2d"]);
    }
}
