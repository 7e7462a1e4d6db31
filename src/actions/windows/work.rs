//! A window's acts on a task. The state machine decides which are allowed.

use super::assign::require_within;
use super::{Caller, Outcome};
use crate::actions::tasks::{self, refuse, summary};
use crate::error::{Error, Result};
use crate::runner;
use crate::task::report::{self, Verdict, WorkReport};
use crate::task::{Act, Event, Review, Round, Task, TaskId};
use crate::workspace::{RunOptions, Workspace};

/// The fewest digits by which git names a commit.
const COMMIT_DIGITS: usize = 7;

fn record(workspace: &Workspace, window: &str, id: TaskId, act: Act) -> Result<Task> {
    let window = window.into();
    workspace.ledger.record(id, Event::Acted { window, act })
}

pub fn acknowledge(workspace: &Workspace, caller: &Caller, id: TaskId) -> Result<Outcome> {
    let task = record(workspace, caller.require_window()?, id, Act::Acknowledge)?;
    Ok(Outcome::new(
        &task,
        "`start` puts it in your checkout, and gives its details.",
    ))
}

/// Puts the task's files in the window's checkout. Its edits for another task are saved to that.
pub async fn start(workspace: &Workspace, caller: &Caller, id: TaskId) -> Result<Outcome> {
    let window = caller.require_window()?;
    let mut checkout = workspace.checkouts().window_checkout(window).await?;
    workspace.ledger.get(id)?.permit(window, Act::Start)?;
    checkout.take_in().await?;
    let kept = checkout.load(&workspace.ledger.get(id)?).await?;
    let task = record(workspace, window, id, Act::Start)?;
    let folder = workspace
        .checkouts()
        .window_folder(window)?
        .unwrap_or_default();
    let next = if task.work_due {
        format!("Work only in {}, then `deliver`.", folder.display())
    } else {
        format!(
            "It is delivered; an edit in {} voids its checks and review.",
            folder.display()
        )
    };
    let mut lines = vec![
        summary::in_full(&workspace.ledger, &workspace.settings, &task)?,
        next,
    ];
    let setup = &workspace.settings.setup;
    lines.extend((!setup.is_empty()).then(|| format!("To set it up: {}", setup.join(" && "))));
    lines.extend(
        kept.iter()
            .map(|kept| format!("Edits there that were no task's are kept in {kept}.")),
    );
    Ok(Outcome {
        task: tasks::Summary::of(&task),
        checkout: Some(folder),
        message: lines.join("\n"),
    })
}

/// Commits the checkout's files as a round of work, and has the runner check them.
pub async fn deliver(
    workspace: &Workspace,
    caller: &Caller,
    (id, said): (TaskId, &str),
    options: &RunOptions,
) -> Result<Outcome> {
    let window = caller.require_window()?;
    let mut checkout = workspace.checkouts().window_checkout(window).await?;
    if checkout.holds(id) {
        checkout.take_in().await?;
    }
    let task = workspace.ledger.get(id)?;
    task.permit(window, Act::Deliver)?;
    if !checkout.matches(&task) {
        let hint = "`start` it, which keeps your edits, and work in the folder that it names";
        return refuse(&task, "is not what your checkout holds", hint);
    } else if [&task.base.tree, &task.round_start].contains(&&task.tip().tree) {
        let folder = workspace
            .checkouts()
            .window_folder(window)?
            .unwrap_or_default();
        let hint = format!("make your edits in {}", folder.display());
        return refuse(&task, "has no new change", hint);
    } else if let Some(assignment) = &task.assignment {
        require_within(workspace, &task, assignment).await?;
    }
    let round = Round {
        head: task.tip().clone(),
        report: WorkReport {
            summary: report::bounded(said),
            ..WorkReport::default()
        },
        failure: None,
    };
    let window = window.into();
    let task = workspace
        .ledger
        .record(id, Event::Delivered { window, round })?;
    drop(checkout);
    go_on(workspace, &task, options).await?;
    let next = format!(
        "Delivered as commit {}. Any further edit voids its checks and review. `wait` for the result.",
        task.short_commit()
    );
    Ok(Outcome::new(&task, next))
}

/// `commit` is what the reviewer has read, so that no verdict falls on a later delivery.
pub async fn review(
    workspace: &Workspace,
    caller: &Caller,
    (id, commit): (TaskId, &str),
    (verdict, said): (Verdict, &str),
    options: &RunOptions,
) -> Result<Outcome> {
    let window = caller.require_window()?;
    workspace.ledger.get(id)?.permit(window, Act::Review)?;
    if verdict == Verdict::Changes && said.trim().is_empty() {
        return Err(Error::usage("the rejection gives no reason").hint("say what must change"));
    }
    tasks::require_unedited(workspace, id).await?;
    let task = workspace.ledger.get(id)?;
    if commit.len() < COMMIT_DIGITS || !task.tip().commit.starts_with(&commit.to_lowercase()) {
        let why = format_args!(
            "is at commit {}, which the verdict does not name",
            task.short_commit()
        );
        return refuse(&task, why, "read that change, then give its `commit`");
    }
    let review = Review {
        tree: task.tip().tree.clone(),
        reviewer: window.into(),
        verdict,
        summary: report::bounded(said),
        findings: Vec::new(),
    };
    let task = workspace.ledger.record(id, Event::Judged(review))?;
    go_on(workspace, &task, options).await?;
    Ok(Outcome::new(&task, "Your verdict is recorded."))
}

/// Ends the window's part in a ready task. Nothing is merged or pushed.
pub async fn close(workspace: &Workspace, caller: &Caller, id: TaskId) -> Result<Outcome> {
    tasks::require_unedited(workspace, id).await?;
    let task = record(workspace, caller.name(), id, Act::Close)?;
    let next =
        format!("Nothing was published. `squad-oc task merge {id}` or `task pr {id}` takes it.");
    Ok(Outcome::new(&task, next))
}

/// After a window's step, the runner does the task's next one, or those of tasks that build on it.
async fn go_on(workspace: &Workspace, task: &Task, options: &RunOptions) -> Result<()> {
    let ids = tasks::with_dependents(workspace, task.id)?;
    if task.next().is_some() || (task.has_result() && ids.len() > 1) {
        runner::detach(workspace, &ids, options).await?;
    }
    workspace.checkouts().trace_window_step(task)
}
