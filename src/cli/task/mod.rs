mod add;
mod answer;
pub(super) mod caller;
mod clean;
mod diff;
mod discard;
mod list;
mod log;
mod merge;
mod open;
mod plan;
mod pr;
mod retry;
mod run;
mod run_flags;
mod show;
mod stop;
mod wait;

use std::path::Path;

use crate::error::Result;
use crate::team::Project;
use crate::workspace::Workspace;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    Add(Box<add::Args>),
    Plan(plan::Args),
    Run(run::Args),
    List(list::Args),
    Show(show::Args),
    Diff(diff::Args),
    Log(log::Args),
    Wait(wait::Args),
    Open(open::Args),
    Answer(answer::Args),
    Retry(retry::Args),
    Stop(stop::Args),
    Merge(merge::Args),
    Pr(pr::Args),
    Discard(discard::Args),
    Clean(clean::Args),
}

pub async fn run(here: &Path, Args { command, json }: Args) -> Result<()> {
    let workspace = &Workspace::open(Project::find(here)?).await?;
    workspace.requests().notice_dead_runner()?;
    match command {
        Command::Add(args) => add::run(workspace, *args, json).await,
        Command::Plan(args) => plan::run(workspace, args, json).await,
        Command::Run(args) => run::run(workspace, &args, json).await,
        Command::List(args) => list::run(workspace, &args, json),
        Command::Show(args) => show::run(workspace, &args, json),
        Command::Diff(args) => diff::run(workspace, &args, json).await,
        Command::Log(args) => log::run(workspace, &args, json).await,
        Command::Wait(args) => wait::run(workspace, args, json).await,
        Command::Open(args) => open::run(workspace, &args, json).await,
        Command::Answer(args) => answer::run(workspace, args, json).await,
        Command::Retry(args) => retry::run(workspace, args, json).await,
        Command::Stop(args) => stop::run(workspace, &args, json),
        Command::Merge(args) => merge::run(workspace, &args, json).await,
        Command::Pr(args) => pr::run(workspace, &args, json).await,
        Command::Discard(args) => discard::run(workspace, &args, json),
        Command::Clean(args) => clean::run(workspace, &args, json).await,
    }
}
