use crate::actions::tasks::{self, MergeOptions, Merged};
use crate::cli::common::parse_id;
use crate::error::Result;
use crate::sys::text;
use crate::task::TaskId;
use crate::ui;
use crate::workspace::Workspace;

/// Put a task's change in your files, uncommitted and unstaged, beside your own edits
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A number from `task list`
    #[arg(value_name = "ID", value_parser = parse_id)]
    id: TaskId,
    /// Also commit the task's change, and nothing of yours
    #[arg(long)]
    commit: bool,
    /// Take work that is not ready, and do not check the result
    #[arg(long)]
    force: bool,
    /// Check the result with all your rights
    #[arg(long, visible_alias = "yolo", conflicts_with = "force")]
    no_sandbox: bool,
    /// Take an earlier merge out of your files again
    #[arg(long, conflicts_with_all = ["commit", "force", "no_sandbox"])]
    undo: bool,
}

pub async fn run(workspace: &Workspace, args: &Args, json: bool) -> Result<()> {
    let id = args.id;
    if args.undo {
        let ids = tasks::undo_merge(workspace, id).await?;
        return super::list::print(&workspace.ledger.get_all(&ids)?, json);
    }
    let options = MergeOptions {
        commit: args.commit,
        force: args.force,
        no_sandbox: args.no_sandbox,
    };
    ui::busy("Merging; if your files have changed, the result is checked first");
    let merged = tasks::merge(workspace, id, &options).await?;
    let printed = if json {
        ui::json(&merged)
    } else {
        print(id, &merged)
    };
    merged.require_no_conflict(id).and(printed)
}

fn print(id: TaskId, merged: &Merged) -> Result<()> {
    let how = match &merged.commit {
        Some(commit) => format!("as commit {}", text::head(commit, 8)),
        None => "as uncommitted changes".into(),
    };
    let names: Vec<_> = merged.tasks.iter().map(|id| format!("t{id}")).collect();
    ui::line(format_args!("Merged {} {how}", names.join(", ")))?;
    for path in &merged.paths {
        let conflicts = merged.conflicts.contains(path);
        let mark = if conflicts { " (conflict)" } else { "" };
        ui::line(format_args!("  {path}{mark}"))?;
    }
    if merged.commit.is_none() && merged.conflicts.is_empty() {
        ui::note(format_args!(
            "`squad-oc task merge {id} --undo` takes it out again."
        ));
    }
    Ok(())
}
