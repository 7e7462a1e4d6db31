mod backup;
mod mail;
mod presence;
mod work;

use std::path::Path;

use crate::actions::windows;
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
    #[command(flatten)]
    Presence(presence::Command),
    #[command(flatten)]
    Work(work::Command),
    #[command(flatten)]
    Mail(mail::Command),
    #[command(flatten)]
    Backup(backup::Command),
}

pub async fn run(here: &Path, Args { command, json }: Args) -> Result<()> {
    windows::refuse_workers(here)?;
    let workspace = &Workspace::open(Project::find(here)?).await?;
    match command {
        Command::Presence(command) => presence::run(workspace, command, json).await,
        Command::Work(command) => work::run(workspace, command, json).await,
        Command::Mail(command) => mail::run(workspace, command, json),
        Command::Backup(command) => backup::run(workspace, command, json).await,
    }
}
