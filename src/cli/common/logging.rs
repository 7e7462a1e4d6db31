//! Which commands keep a log file, and the line that starts a command's log.

use clap::parser::ValueSource;
use clap::{ArgMatches, Command};

use crate::error::Result;
use crate::ui;

/// The commands that can work tasks or call a model. A background runner is a `task run`.
pub const WITH_LOG_FILE: [&str; 13] = [
    "dash",
    "generate",
    "mcp serve",
    "run",
    "task add",
    "task answer",
    "task merge",
    "task plan",
    "task pr",
    "task retry",
    "task run",
    "watch",
    "workflow run",
];

/// Starts the log with the version and the command. Of its arguments only the flags' names are
/// logged, since a value may be a prompt or a secret.
pub fn start(mut command: &Command, mut matches: &ArgMatches) -> Result<()> {
    let mut names = Vec::new();
    while let Some((name, inner)) = matches.subcommand()
        && let Some(subcommand) = command.find_subcommand(name)
    {
        names.push(name);
        (command, matches) = (subcommand, inner);
    }
    let flags: Vec<_> = command
        .get_arguments()
        .filter(|it| matches.value_source(it.get_id().as_str()) == Some(ValueSource::CommandLine))
        .filter_map(|argument| argument.get_long())
        .collect();
    let name = names.join(" ");
    ui::log::start(WITH_LOG_FILE.contains(&name.as_str()) && !flags.contains(&"dry-run"))?;
    let (version, os) = (env!("CARGO_PKG_VERSION"), std::env::consts::OS);
    let flags: String = flags.iter().map(|flag| format!(" --{flag}")).collect();
    tracing::info!("squad-oc {version} on {os}: {name}{flags}");
    Ok(())
}
