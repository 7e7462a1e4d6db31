use serde_json::json;

use super::list::ListedTask;
use super::run_flags::{RunFlags, work_here};
use crate::actions::tasks::{file_issues, plan};
use crate::cli::common::parse_id;
use crate::error::Result;
use crate::task::{Task, TaskId};
use crate::ui;
use crate::workspace::Workspace;

/// Have the lead split a goal into tasks; on a yes, work them and check the whole together
#[derive(Debug, clap::Args)]
pub struct Args {
    /// What to achieve, in a sentence or a few
    #[arg(required_unless_present = "accept")]
    goal: Option<String>,
    /// Carry out the plan without asking
    #[arg(long, short)]
    yes: bool,
    /// Carry out a plan that was made earlier
    #[arg(long, value_name = "ID", value_parser = parse_id, conflicts_with = "goal")]
    accept: Option<TaskId>,
    /// File the tasks as GitHub issues for Ralph, instead of working them
    #[arg(long, conflicts_with = "detach")]
    issues: bool,
    #[command(flatten)]
    flags: RunFlags,
}

pub async fn run(workspace: &Workspace, args: Args, json: bool) -> Result<()> {
    let id = match args.accept {
        Some(id) => id,
        None => {
            let goal = args.goal.unwrap_or_default();
            let id = plan::ask_for(workspace, &goal).await?.id;
            work_here(workspace, &[id], args.flags.options()).await?;
            id
        }
    };
    let planning = workspace.ledger.get(id)?;
    let (file, text) = plan::save(workspace, &planning)?;
    if !json && args.accept.is_none() {
        ui::line(text)?;
    }
    ui::note(format!("The plan is in {}", workspace.project.show(&file)));
    let (mut tasks, mut issues) = (Vec::new(), Vec::new());
    let flag = if args.issues { " --issues" } else { "" };
    let accept = format!("squad-oc task plan --accept {id}{flag}");
    if !(args.yes || args.accept.is_some() || ui::confirm("Carry it out?")?) {
        ui::note(format_args!(
            "Nothing was started. `{accept}` carries it out; `squad-oc task retry {id} --run --note TEXT` revises it."
        ));
    } else if args.issues {
        ui::busy("Filing the issues");
        let filed = file_issues(workspace, &planning).await;
        issues = filed.map_err(|mut error| {
            let hint = format!("`{accept}` files the rest");
            error.hint.get_or_insert(hint);
            error
        })?;
    } else {
        let ids = plan::accept(workspace, &planning).await?;
        tasks = args.flags.work(workspace, &ids).await?;
    }
    let printed = if json {
        let rows: Vec<_> = tasks.iter().map(ListedTask::of).collect();
        ui::json(
            &json!({ "id": id, "file": file, "plan": planning.plan, "tasks": rows, "issues": issues }),
        )
    } else {
        issues
            .iter()
            .try_for_each(|issue| ui::line(format_args!("#{} {}", issue.number, issue.title)))?;
        print(&tasks)
    };
    args.flags.require_results(&tasks).and(printed)
}

fn print(tasks: &[Task]) -> Result<()> {
    let Some(whole) = tasks.last() else {
        return Ok(());
    };
    super::list::print(tasks, false)?;
    ui::note(format_args!(
        "Once task {0} is ready, `squad-oc task merge {0}` takes the whole result.",
        whole.id
    ));
    Ok(())
}
