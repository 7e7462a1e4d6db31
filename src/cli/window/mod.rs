mod mail;
mod presence;
mod registry;
mod work;

use std::fmt::Display;
use std::path::Path;

use serde::Serialize;

use crate::actions::windows::{self, Caller};
use crate::error::Result;
use crate::team::Project;
use crate::ui;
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
    Registry(registry::Command),
}

#[derive(Debug, clap::Args)]
pub struct As {
    /// The window that you are [default: none, but the user]
    #[arg(id = "as", long = "as", value_name = "NAME", env = "SQUAD_OC_WINDOW")]
    window: Option<String>,
}

impl As {
    pub fn caller(&self, workspace: &Workspace) -> Result<Caller> {
        Caller::named(
            workspace,
            self.window.as_deref().filter(|it| !it.is_empty()),
        )
    }
}

pub async fn run(here: &Path, Args { command, json }: Args) -> Result<()> {
    windows::refuse_workers(here)?;
    let workspace = &Workspace::open(Project::find(here)?).await?;
    match command {
        Command::Presence(command) => presence::run(workspace, command, json).await,
        Command::Work(command) => work::run(workspace, command, json).await,
        Command::Mail(command) => mail::run(workspace, command, json),
        Command::Registry(command) => registry::run(workspace, command, json).await,
    }
}

pub fn print(result: &(impl Serialize + Display), json: bool) -> Result<()> {
    if json {
        ui::json(result)
    } else {
        ui::line(result)
    }
}
