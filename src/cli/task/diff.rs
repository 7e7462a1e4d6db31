use std::io::IsTerminal;

use crate::cli::common::parse_id;
use crate::error::Result;
use crate::sys::files;
use crate::task::TaskId;
use crate::ui;
use crate::workspace::Workspace;

/// Print a task's own change, as a patch that `git apply` takes
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A number from `task list`
    #[arg(value_parser = parse_id)]
    id: TaskId,
}

pub async fn run(workspace: &Workspace, args: &Args, json: bool) -> Result<()> {
    let task = workspace.ledger.get(args.id)?;
    task.require_uncleaned()?;
    let (base, head) = (&task.base.commit, &task.tip().commit);
    let patch = workspace.repository.patch(base, head).await?;
    if json {
        let paths = workspace.repository.changed_paths(base, head).await?;
        ui::json(
            &serde_json::json!({ "base": base, "head": head, "paths": paths, "patch": files::decode(&patch) }),
        )
    } else if patch.is_empty() {
        ui::note(format_args!("Task {} has changed nothing.", task.id));
        Ok(())
    } else if std::io::stdout().is_terminal() {
        ui::write(&files::decode(&patch))
    } else {
        ui::bytes(&patch)
    }
}
