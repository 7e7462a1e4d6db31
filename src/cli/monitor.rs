use std::io::IsTerminal;
use std::path::Path;

use super::common::SandboxFlag;
use crate::error::Result;
use crate::monitor::{self, Panes};
use crate::task::TaskId;
use crate::team::Project;
use crate::workspace::Workspace;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Also open a pane for each running task, in tmux or by your `panes.command`
    #[arg(long)]
    panes: bool,
    #[command(flatten)]
    sandbox: SandboxFlag,
    /// Print a line of JSON for each task, then for each thing that happens
    #[arg(long)]
    json: bool,
    #[arg(long, hide = true)]
    pane: Option<TaskId>,
}

pub async fn run(here: &Path, args: &Args) -> Result<()> {
    let workspace = Workspace::open(Project::find(here)?).await?;
    if let Some(id) = args.pane {
        return monitor::be_pane(&workspace, id).await;
    }
    workspace.requests().notice_dead_runner()?;
    let panes = args.panes.then(|| Panes::new(&workspace)).transpose()?;
    let has_screen = std::io::stdin().is_terminal()
        && std::io::stdout().is_terminal()
        && std::env::var_os("TERM").is_none_or(|kind| kind != "dumb");
    if args.json || !has_screen {
        return monitor::print_lines(&workspace, panes, args.json).await;
    }
    monitor::show(&workspace, &args.sandbox.options(), panes).await
}
