mod add;
mod diff;
mod list;
mod retry;
mod run;
mod show;

use std::path::Path;

use crate::error::Result;
use crate::runner::Workspace;
use crate::task::TaskId;
use crate::team::Project;

/// Hand work to the team, and follow it
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    Add(add::Args),
    Run(run::Args),
    List(list::Args),
    Show(show::Args),
    Diff(diff::Args),
    Retry(retry::Args),
}

pub async fn run(here: &Path, args: Args) -> Result<()> {
    let workspace = Workspace::open(Project::find(here)?).await?;
    workspace.notice_dead_runner()?;
    match args.command {
        Command::Add(args) => add::run(&workspace, args).await,
        Command::Run(args) => run::run(&workspace, &args).await,
        Command::List(args) => list::run(&workspace, &args),
        Command::Show(args) => show::run(&workspace, &args),
        Command::Diff(args) => diff::run(&workspace, &args).await,
        Command::Retry(args) => retry::run(&workspace, args).await,
    }
}

/// Progress lines and branches write task 3 as `t3`.
fn parse_id(text: &str) -> Result<TaskId, &'static str> {
    let digits = text.strip_prefix(['t', 'T']).unwrap_or(text);
    digits
        .parse()
        .map_err(|_| "expected a number from `squad-oc task list`")
}
