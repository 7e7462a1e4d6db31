//! The command line. Each command has a file with its arguments and a short `run`.

mod cast;
mod changes;
mod charter;
mod doctor;
mod init;
mod recall;
mod recast;
mod route;
mod run;
mod server;
mod status;
mod task;
mod traces;
mod upgrade;
mod version;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::error::{Context, Kind, Result};
use crate::sys::mark;
use crate::ui;

/// Give a repository a lasting team of AI agents, and put it to work
#[derive(Debug, Parser)]
#[command(name = "squad-oc")]
struct Cli {
    /// Act as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR")]
    directory: Option<PathBuf>,
    /// Print the version number
    #[arg(short = 'v', long)]
    version: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Debug, Subcommand)]
enum Command {
    Init(init::Args),
    Status(status::Args),
    Cast(cast::Args),
    Recast(recast::Args),
    Route(route::Args),
    Task(task::Args),
    Run(run::Args),
    Server(server::Args),
    Traces(traces::Args),
    Charter(charter::Args),
    Upgrade(upgrade::Args),
    #[command(visible_alias = "heartbeat")]
    Doctor(doctor::Args),
    Recall(recall::Args),
    Version(version::Args),
    #[command(name = mark::REAPER, hide = true)]
    Reap,
}

impl Command {
    async fn run(self, here: &Path) -> Result<()> {
        match self {
            Self::Init(args) => init::run(here, &args),
            Self::Status(args) => status::run(here, &args),
            Self::Cast(args) => cast::run(here, &args),
            Self::Recast(args) => recast::run(here, &args),
            Self::Route(args) => route::run(here, &args),
            Self::Task(args) => task::run(here, args).await,
            Self::Run(args) => run::run(here, &args).await,
            Self::Server(args) => server::run(&args).await,
            Self::Traces(args) => traces::run(here, &args),
            Self::Charter(args) => charter::run(here, &args),
            Self::Upgrade(args) => upgrade::run(here, &args),
            Self::Doctor(args) => doctor::run(here, &args).await,
            Self::Recall(args) => recall::run(here, &args),
            Self::Version(args) => version::run(&args),
            Self::Reap => {
                mark::reap();
                Ok(())
            }
        }
    }
}

pub fn main() -> ExitCode {
    let Err(error) = start(Cli::parse()) else {
        return ExitCode::SUCCESS;
    };
    let code = match error.kind {
        Kind::ClosedPipe => return ExitCode::SUCCESS,
        Kind::Failure => 1,
        Kind::Usage => 2,
    };
    ui::report(&error);
    ExitCode::from(code)
}

fn start(cli: Cli) -> Result<()> {
    if cli.version {
        return ui::line(version::NUMBER);
    }
    let Some(command) = cli.command else {
        return ui::write(&Cli::command().render_help().to_string());
    };
    if let Some(directory) = &cli.directory {
        std::env::set_current_dir(directory)
            .context(|| format!("cannot enter {}", directory.display()))?;
    }
    let here = dunce::canonicalize(".").context(|| "cannot read the current folder")?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(command.run(&here));
    // A thread that still waits for an answer on stdin must not hold up the exit.
    runtime.shutdown_background();
    outcome
}
