//! Tab completion. The shell's script calls the program back, so it knows members and tasks.

use clap::builder::PossibleValuesParser;
use clap::{Arg, Command};
use clap_complete::env::Shells;
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate};

use super::common::{current_dir, runtime};
use crate::error::Result;
use crate::sys::text;
use crate::team::{Project, Team};
use crate::ui;
use crate::workspace::Workspace;

const PROGRAM: &str = "squad-oc";
const VARIABLE: &str = "SQUAD_OC_COMPLETE";
const MOST_TASKS: u32 = 200;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The shell to print the script for
    #[arg(value_parser = PossibleValuesParser::new(Shells::builtins().names()))]
    shell: String,
}

pub fn run(args: &Args) -> Result<()> {
    let shells = Shells::builtins();
    let shell = shells
        .completer(&args.shell)
        .expect("clap has checked the name");
    let mut script = Vec::new();
    shell.write_registration(VARIABLE, PROGRAM, PROGRAM, PROGRAM, &mut script)?;
    ui::bytes(&script)
}

/// If a shell is asking for completions, prints them and exits.
pub fn answer_the_shell(command_line: fn() -> Command) {
    let commands = || {
        let mut top = command_line();
        top.build();
        with_names(top)
    };
    CompleteEnv::with_factory(commands).var(VARIABLE).complete();
}

fn with_names(command: Command) -> Command {
    command
        .mut_subcommands(with_names)
        .mut_args(|argument: Arg| {
            let names = match argument.get_value_names().and_then(<[_]>::first) {
                Some(name) if name == "MEMBER" => members,
                Some(name) if name == "ID" => tasks,
                _ => return argument,
            };
            // A shell has no place to show an error.
            argument.add(ArgValueCandidates::new(move || names().unwrap_or_default()))
        })
}

fn members() -> Result<Vec<CompletionCandidate>> {
    let team = Team::load(&Project::find(&current_dir()?)?)?;
    let members = team.members.iter().map(|it| candidate(&it.id, &it.role));
    Ok(members.collect())
}

fn tasks() -> Result<Vec<CompletionCandidate>> {
    let project = Project::find(&current_dir()?)?;
    let workspace = runtime()?.block_on(Workspace::open(project))?;
    let tasks = workspace.ledger.newest(MOST_TASKS)?.into_iter();
    let described = tasks.map(|task| {
        let meaning = format!("{}: {}", task.state(), task.title);
        candidate(&task.id.to_string(), &meaning)
    });
    Ok(described.collect())
}

fn candidate(word: &str, meaning: &str) -> CompletionCandidate {
    let meaning = text::abridge(&text::one_line(&ui::printable(meaning)), 80);
    CompletionCandidate::new(word).help(Some(meaning.into()))
}
