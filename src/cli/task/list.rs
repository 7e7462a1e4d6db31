use serde::Serialize;

use crate::error::Result;
use crate::runner::Workspace;
use crate::sys::text;
use crate::task::{State, Task, TaskId};
use crate::ui;

/// List the tasks
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Include those that have been cleaned away
    #[arg(long)]
    all: bool,
}

#[derive(Serialize)]
pub struct Row<'a> {
    id: TaskId,
    title: &'a str,
    state: State,
    reason: Option<&'a str>,
    member: Option<&'a str>,
    reviewer: Option<&'a str>,
    rounds: u32,
    branch: &'a str,
    issue: Option<u64>,
    pr: Option<u64>,
    /// `None` if a model without a price was used.
    cost: Option<f64>,
}

impl<'a> Row<'a> {
    pub fn of(task: &'a Task) -> Self {
        Self {
            id: task.id,
            title: &task.title,
            state: task.state(),
            reason: task.reason(),
            member: task.member.as_deref(),
            reviewer: task.review.as_ref().map(|review| review.reviewer.as_str()),
            rounds: task.rounds,
            branch: &task.branch,
            issue: task.issue,
            pr: task.pr,
            cost: task.spend.cost(),
        }
    }
}

pub fn run(workspace: &Workspace, args: &Args, json: bool) -> Result<()> {
    let tasks = workspace.ledger.all(args.all)?;
    print_or(
        &tasks,
        json,
        "There are no tasks. Add one with `squad-oc task add TITLE`.",
    )
}

pub fn print_or(tasks: &[Task], json: bool, if_none: &str) -> Result<()> {
    if tasks.is_empty() && !json {
        ui::note(if_none);
        return Ok(());
    }
    print(tasks, json)
}

pub fn print(tasks: &[Task], json: bool) -> Result<()> {
    if json {
        return ui::json(&tasks.iter().map(Row::of).collect::<Vec<_>>());
    }
    let rows = tasks.iter().map(|task| {
        let row = Row::of(task);
        let issue = row
            .issue
            .map(|issue| format!("#{issue} "))
            .unwrap_or_default();
        [
            row.id.to_string(),
            row.state.to_string(),
            row.member.unwrap_or("-").into(),
            row.reviewer.unwrap_or("-").into(),
            row.rounds.to_string(),
            task.spend.to_string(),
            issue + &text::abridge(row.title, 60),
        ]
    });
    ui::table(
        [
            "id", "state", "member", "reviewer", "rounds", "cost", "title",
        ],
        rows,
    )?;
    let mut explained = tasks
        .iter()
        .filter_map(|task| Some((task.id, task.reason()?)))
        .peekable();
    if explained.peek().is_some() {
        ui::line("")?;
    }
    explained
        .try_for_each(|(id, reason)| ui::line(format_args!("{id}: {}", text::one_line(reason))))
}
