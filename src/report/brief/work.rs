//! The tasks' part of the brief: the ledger, corrected by what GitHub shows now.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;

use super::board::Board;
use crate::error::Result;
use crate::task::report::Question;
use crate::task::{State, Task, TaskId};
use crate::workspace::Workspace;

#[derive(Default)]
pub struct Work {
    pub needs: Vec<Item>,
    pub ready: Vec<Item>,
    pub merged: Vec<Item>,
    pub under_way: Vec<Item>,
    pub cost: Cost,
    /// The issues of all those.
    pub taken: BTreeSet<u64>,
}

#[derive(Default, Serialize)]
pub struct Item {
    /// `None` if only another machine has the task.
    pub id: Option<TaskId>,
    pub issue: Option<u64>,
    pub pr: Option<u64>,
    pub title: String,
    pub state: Option<State>,
    pub member: Option<String>,
    pub reason: Option<String>,
    pub question: Option<Question>,
    /// The command or reply that moves it on.
    pub action: Option<String>,
    /// `None` if a model without a price was used.
    pub cost: Option<f64>,
    #[serde(skip)]
    pub spent: Option<String>,
}

/// Of the tasks on which anything happened in the period, from their start.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Cost {
    pub tasks: usize,
    pub usd: f64,
    pub tokens: u64,
    pub unpriced_calls: u32,
}

impl Work {
    pub fn read(
        workspace: Option<&Workspace>,
        board: Option<&Board>,
        since: Timestamp,
    ) -> Result<Self> {
        let recorded = board.map_or(&[][..], |board| &board.recorded);
        let issues: Vec<_> = recorded.iter().filter_map(|task| task.issue).collect();
        let own = workspace
            .map(|workspace| workspace.ledger.current(since, &issues))
            .transpose()?
            .unwrap_or_default();
        let mut work = Self::default();
        for (id, task) in newest(&own, recorded) {
            if task.updated >= since && task.spend.tokens > 0 {
                work.cost.add(task);
            }
            let Some((state, at)) = standing(task, board) else {
                continue;
            };
            let list = match state {
                State::NeedsYou => &mut work.needs,
                State::Ready => &mut work.ready,
                State::Done if at >= since => &mut work.ready,
                State::Merged if at >= since => &mut work.merged,
                _ if State::UNFINISHED.contains(&state) => &mut work.under_way,
                _ => continue,
            };
            list.push(Item::of(id, task, state));
            work.taken.extend(task.issue);
        }
        Ok(work)
    }
}

/// Local tasks, then for each issue the latest word on it, with its id in this ledger.
fn newest<'a>(
    own: &'a [Task],
    recorded: &'a [Task],
) -> impl Iterator<Item = (Option<TaskId>, &'a Task)> {
    let with_id = |task: &'a Task| (Some(task.id), task);
    let mut issues: BTreeMap<_, _> = own
        .iter()
        .filter_map(|task| Some((task.issue?, with_id(task))))
        .collect();
    for (issue, task) in recorded.iter().filter_map(|task| Some((task.issue?, task))) {
        let (_, known) = issues.entry(issue).or_insert((None, task));
        // A ledger stops its task when it learns that another machine has gone on with it.
        if task.updated > known.updated
            || (known.state() == State::Stopped && task.spend.tokens > known.spend.tokens)
        {
            *known = task;
        }
    }
    own.iter()
        .filter(|task| task.issue.is_none())
        .map(with_id)
        .chain(issues.into_values())
}

/// Its state and since when. `None` if a person has closed it since a watcher last looked.
fn standing(task: &Task, board: Option<&Board>) -> Option<(State, Timestamp)> {
    let recorded = (task.state(), task.updated);
    let Some((board, issue)) = board.zip(task.issue) else {
        return Some(recorded);
    };
    let merged = board
        .merged
        .iter()
        .find(|pull| Some(pull.number) == task.pr);
    let is_open = board.tickets.iter().any(|ticket| ticket.number == issue)
        && task
            .pr
            .is_none_or(|number| board.open.iter().any(|pull| pull.number == number));
    match merged.and_then(|pull| pull.merged_at) {
        Some(at) => Some((State::Merged, at)),
        None => is_open.then_some(recorded),
    }
}

impl Item {
    fn of(id: Option<TaskId>, task: &Task, state: State) -> Self {
        let is_open = state != State::Merged;
        Self {
            id,
            issue: task.issue,
            pr: task.pr,
            title: task.title.clone(),
            state: Some(state),
            member: task.member.clone(),
            reason: task.reason().filter(|_| is_open).map(String::from),
            question: task.question.clone().filter(|_| state == State::NeedsYou),
            action: action(task).filter(|_| is_open),
            cost: task.spend.cost(),
            spent: (task.spend.tokens > 0).then(|| task.spend.to_string()),
        }
    }
}

/// No text of a model's goes into a command: the user may paste it into a shell.
fn action(task: &Task) -> Option<String> {
    let id = task.id;
    let (what, word) = match (task.need(), &task.question) {
        (Some(_), Some(_)) => ("answer it", "ANSWER"),
        (Some(need), None) => (need.way_out.as_str(), "NOTE"),
        (None, _) if task.state() == State::Done => {
            return Some(format!("read it: squad-oc task show {id}"));
        }
        (None, _) if task.state() != State::Ready => return None,
        (None, _) => {
            return Some(match (task.issue, task.pr) {
                (_, Some(pr)) => format!("review and merge it: gh pr view {pr} --web"),
                (Some(issue), None) => {
                    format!("publish it: squad-oc watch --execute --once --issue {issue}")
                }
                (None, None) => format!("take it: squad-oc task merge {id}"),
            });
        }
    };
    Some(match (task.issue, &task.question) {
        (Some(issue), _) => format!("{what}: gh issue comment {issue} --body '{word}'"),
        (None, Some(_)) => format!("{what}: squad-oc task answer {id} '{word}' --run"),
        (None, None) => format!("{what}: squad-oc task retry {id} --note '{word}' --run"),
    })
}

impl Cost {
    fn add(&mut self, task: &Task) {
        self.tasks += 1;
        self.usd += task.spend.usd;
        self.tokens += task.spend.tokens;
        self.unpriced_calls += task.spend.unpriced_calls;
    }
}
