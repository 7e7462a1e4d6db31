use std::num::NonZeroUsize;

use crate::error::{Error, Result};
use crate::runner::{Crew, Options, Workspace, show_progress};
use crate::sys::text;
use crate::task::{State, Task, TaskId};
use crate::ui;

/// Work tasks until each is ready or needs you
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The tasks to work [default: every unfinished local task]
    #[arg(value_name = "ID", value_parser = super::parse_id)]
    ids: Vec<TaskId>,
    /// How many to work at once [default: `jobs` in squad.toml]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Let agents and checks run commands with all your rights
    #[arg(long, visible_alias = "yolo")]
    no_sandbox: bool,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(workspace: &Workspace, args: &Args) -> Result<()> {
    let tasks = chosen(workspace, &args.ids)?;
    if tasks.is_empty() && !args.json {
        ui::note("No task is queued. Add one with `squad-oc task add TITLE`.");
        return Ok(());
    }
    let options = Options {
        jobs: args.jobs.map(NonZeroUsize::get),
        no_sandbox: args.no_sandbox,
        ..Options::default()
    };
    let crew = Crew::new(workspace, options)?;
    let progress = show_progress(&crew)?;
    tasks.iter().try_for_each(|task| crew.request(task.id))?;
    tokio::select! {
        outcome = crew.during(crew.settled()) => outcome?,
        Err(error) = progress => return Err(error),
    }
    let tasks = tasks
        .iter()
        .map(|task| workspace.ledger.get(task.id))
        .collect::<Result<Vec<_>>>()?;
    let printed = super::list::print(&tasks, args.json);
    require_finished(&tasks).and(printed)
}

fn chosen(workspace: &Workspace, ids: &[TaskId]) -> Result<Vec<Task>> {
    if ids.is_empty() {
        let states = [
            State::Queued,
            State::Working,
            State::Checking,
            State::Reviewing,
            State::Waiting,
        ];
        return Ok(workspace
            .ledger
            .in_states(&states)?
            .into_iter()
            .filter(|task| task.issue.is_none())
            .collect());
    }
    let named = |id: &TaskId| {
        let task = workspace.ledger.get(*id)?;
        match task.issue {
            Some(issue) => Err(
                Error::new(format!("task {id} belongs to issue #{issue}")).hint(format!(
                    "run `squad-oc watch --execute --once --issue {issue}`"
                )),
            ),
            None => Ok(task),
        }
    };
    ids.iter()
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .map(named)
        .collect()
}

fn require_finished(tasks: &[Task]) -> Result<()> {
    let unfinished: Vec<_> = tasks
        .iter()
        .filter(|task| !matches!(task.state(), State::Ready | State::Merged))
        .collect();
    let Some(first) = unfinished.first() else {
        return Ok(());
    };
    let message = format!(
        "{} of {} did not get to ready",
        unfinished.len(),
        text::count(tasks.len(), "task")
    );
    Err(Error::new(message).hint(format!(
        "`squad-oc task show {}` says why, and what to do",
        first.id
    )))
}
