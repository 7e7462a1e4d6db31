use crate::cli::common::parse_id;
use crate::error::Result;
use crate::task::TaskId;
use crate::ui;
use crate::workspace::Workspace;

/// Print the path of a checkout to try a task's result in: cd "$(squad-oc task open 1)"
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A number from `task list`
    #[arg(value_parser = parse_id)]
    id: TaskId,
}

pub async fn run(workspace: &Workspace, args: &Args, json: bool) -> Result<()> {
    let task = workspace.ledger.get(args.id)?;
    task.require_change()?;
    ui::busy("Checking out the task's work");
    let (path, is_current) = workspace.checkouts().open_checkout(&task).await?;
    if !is_current {
        ui::warn(
            "the task has newer work, but this checkout has your edits, so it was left as it is",
        );
    }
    // Setup would run the agent's code outside the sandbox, which is for the user to choose.
    if !workspace.settings.setup.is_empty() {
        let setup = workspace.settings.setup.join(" && ");
        ui::note(format_args!("To set it up, run there: {setup}"));
    }
    if json {
        ui::json(&serde_json::json!({ "path": path, "current": is_current }))
    } else {
        ui::line(path.display())
    }
}
