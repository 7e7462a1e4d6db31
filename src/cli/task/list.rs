use serde::Serialize;

use crate::error::Result;
use crate::sys::text;
use crate::task::{State, Task, TaskId};
use crate::ui;
use crate::workspace::Workspace;

/// List the tasks
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Include those that have been cleaned away
    #[arg(long)]
    all: bool,
}

#[derive(Serialize)]
pub struct Row {
    id: TaskId,
    title: String,
    state: State,
    reason: Option<String>,
    member: Option<String>,
    reviewer: Option<String>,
    rounds: u32,
    branch: String,
    issue: Option<u64>,
    pr: Option<u64>,
    /// `None` if a model without a price was used.
    cost: Option<f64>,
    #[serde(skip)]
    spent: String,
}

impl Row {
    pub fn of(task: &Task) -> Self {
        Self {
            id: task.id,
            title: task.title.clone(),
            state: task.state(),
            reason: task.reason().map(String::from),
            member: task.member.clone(),
            reviewer: task.review.as_ref().map(|review| review.reviewer.clone()),
            rounds: task.rounds,
            branch: task.branch.clone(),
            issue: task.issue,
            pr: task.pr,
            cost: task.spend.cost(),
            spent: task.spend.to_string(),
        }
    }
}

pub fn run(workspace: &Workspace, args: &Args, json: bool) -> Result<()> {
    let rows = workspace.ledger.each(args.all, |task| Row::of(&task))?;
    if rows.is_empty() && !json {
        ui::note("There are no tasks. Add one with `squad-oc task add TITLE`.");
        return Ok(());
    }
    print_rows(&rows, json)
}

pub fn print_or(tasks: &[Task], json: bool, if_none: &str) -> Result<()> {
    if tasks.is_empty() && !json {
        ui::note(if_none);
        return Ok(());
    }
    print(tasks, json)
}

pub fn print(tasks: &[Task], json: bool) -> Result<()> {
    print_rows(&tasks.iter().map(Row::of).collect::<Vec<_>>(), json)
}

fn print_rows(tasks: &[Row], json: bool) -> Result<()> {
    if json {
        return ui::json(&tasks);
    }
    let rows = tasks.iter().map(|row| {
        let issue = row
            .issue
            .map(|issue| format!("#{issue} "))
            .unwrap_or_default();
        [
            row.id.to_string(),
            row.state.to_string(),
            row.member.as_deref().unwrap_or("-").into(),
            row.reviewer.as_deref().unwrap_or("-").into(),
            row.rounds.to_string(),
            row.spent.clone(),
            issue + &text::abridge(&row.title, 60),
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
        .filter_map(|task| Some((task.id, task.reason.as_ref()?)))
        .peekable();
    if explained.peek().is_some() {
        ui::line("")?;
    }
    explained
        .try_for_each(|(id, reason)| ui::line(format_args!("{id}: {}", text::one_line(reason))))
}
