//! Opening an agent's own terminal interface as the team's coordinator.

mod handover;
mod opencode;

use std::path::PathBuf;

use tokio::process::Command;

use crate::engine::is_out_of_quota;
use crate::error::{Context, Error, Result};
use crate::settings::{NATIVE_ENGINES, OPENCODE, Settings};
use crate::sys::terminal::{self, Judge};
use crate::sys::{process, text};
use crate::team::Project;
use crate::{scaffold, ui};

/// The request, the coordinator's prompt and a hand-over note must fit in one argument.
const MAX_REQUEST_BYTES: usize = 16 << 10;

pub struct ManageOptions {
    pub engine: Option<String>,
    /// For the first CLI only.
    pub model: Option<String>,
    pub request: Option<String>,
}

struct AgentCli {
    name: String,
    program: PathBuf,
}

pub async fn manage(project: &Project, options: ManageOptions) -> Result<()> {
    let settings = Settings::load(&project.local_dir())?;
    let (mut cli, mut fallbacks) = choose(&settings, options.engine)?;
    if options.request.as_ref().map_or(0, String::len) > MAX_REQUEST_BYTES {
        let message = format!("the request is over {} KiB", MAX_REQUEST_BYTES >> 10);
        return Err(Error::usage(message).hint("put the details in a file, and name that file"));
    }
    if !ui::is_interactive() || !std::io::IsTerminal::is_terminal(&std::io::stdout()) {
        return Err(Error::new("`manage` needs a terminal")
            .hint("`squad-oc run -p REQUEST` asks the coordinator without one"));
    }
    if cli.name == OPENCODE || fallbacks.as_slice().iter().any(|cli| cli.name == OPENCODE) {
        require_agent(project)?;
    }
    let (mut opening, mut model) = (options.request.clone(), options.model);
    loop {
        let fallback = fallbacks.next();
        let command = cli
            .command(project, &settings, model.take(), opening.as_deref())
            .await?;
        let judge = fallback.as_ref().map(|fallback| {
            ui::note(format_args!(
                "If {} reaches its usage limit, leave it, and you will be offered {}.",
                cli.name, fallback.name
            ));
            let said = opening.clone().unwrap_or_default();
            Box::new(move |screen: &str| limit_message(screen, &said).is_some()) as Judge
        });
        let ended = terminal::lend(command, judge)
            .await
            .context(|| format!("cannot run {}", cli.name))?;
        if let Some((fallback, screen)) = fallback.zip(ended.screen) {
            let limit = limit_message(&screen, &opening.unwrap_or_default());
            if offer_fallback(&cli, &fallback, limit).await? {
                let request = options.request.as_deref();
                opening = Some(handover::note(project, &cli.name, request, &screen).await?);
                cli = fallback;
                continue;
            }
        }
        return match ended.status {
            status if status.success() => Ok(()),
            status => Err(Error::new(format!("{} ended with {status}", cli.name))),
        };
    }
}

/// The CLI to open, and the installed ones that follow it in the user's order.
fn choose(
    settings: &Settings,
    asked: Option<String>,
) -> Result<(AgentCli, std::vec::IntoIter<AgentCli>)> {
    let mut order = settings.engines.order();
    order.retain(|name| NATIVE_ENGINES.contains(&name.as_str()));
    let first = asked.or(order.first().cloned()).unwrap_or(OPENCODE.into());
    order.retain(|name| *name != first);
    let locate = |name: String| -> Result<_> {
        let program = settings.engines.locate(&name)?;
        Ok(AgentCli { name, program })
    };
    let fallbacks: Vec<_> = order.into_iter().flat_map(locate).collect();
    Ok((locate(first)?, fallbacks.into_iter()))
}

/// The screen's message about a usage limit, unless it only echoes the prompt that the CLI was `told`.
fn limit_message<'a>(screen: &'a str, told: &str) -> Option<&'a str> {
    let parts = screen
        .split(['\n', '│', '┃'])
        .filter(|part| is_out_of_quota(part));
    let mut parts = parts.map(|part| part.trim_matches(|c: char| !c.is_alphanumeric()));
    parts.rfind(|part| !text::one_line(told).contains(&text::one_line(part)))
}

async fn offer_fallback(
    current: &AgentCli,
    fallback: &AgentCli,
    limit: Option<&str>,
) -> Result<bool> {
    let limit = text::one_line(limit.unwrap_or_default());
    ui::note(format_args!("\n{} showed: {limit}", current.name));
    let next = &fallback.name;
    let question = format!("Go on in {next}, with a note of where this stood?");
    let interrupted = process::interrupted()?;
    tokio::select! {
        answer = ui::confirm_async(question) => answer,
        () = interrupted => Err(Error::new("interrupted")),
    }
}

impl AgentCli {
    async fn command(
        &self,
        project: &Project,
        settings: &Settings,
        model: Option<String>,
        opening: Option<&str>,
    ) -> Result<Command> {
        let option = |name: &str, value: &str| format!("--{name}={value}");
        let mut arguments = Vec::from_iter(model.iter().map(|model| option("model", model)));
        let mut command = Command::new(&self.program);
        let prompt = scaffold::coordinator_prompt(false)?;
        // Codex and Gemini CLI have no flag for instructions, so theirs go in the first message.
        let prompted = format!(
            "{prompt}\n## The request\n\n{}",
            opening.unwrap_or("None yet. Say in one line that you are ready.")
        );
        match self.name.as_str() {
            OPENCODE => {
                (command, arguments) =
                    opencode::as_coordinator(&self.program, project, model, opening).await?;
            }
            "claude" => {
                arguments.push(option("append-system-prompt", &prompt));
                // Even after `--`, a request of one word could be taken for a subcommand.
                if let Some(opening) = opening {
                    arguments.extend(["--".into(), format!("{opening} ")]);
                }
            }
            "codex" => {
                if let Some(profile) = &settings.engines.codex.profile {
                    arguments.push(option("profile", profile));
                }
                arguments.push(prompted);
            }
            _ => arguments.push(option("prompt-interactive", &prompted)),
        }
        if self.program.extension() == Some("cmd".as_ref()) {
            // npm's launchers on Windows cannot be given a line break.
            for argument in &mut arguments {
                *argument = argument.replace('\n', " ");
            }
        }
        command
            .args(arguments)
            .current_dir(&project.root)
            .env("PWD", &project.root)
            .env("PATH", path_with_ourselves()?);
        Ok(command)
    }
}

/// Without the coordinator's file, OpenCode would silently open its default agent.
fn require_agent(project: &Project) -> Result<()> {
    if project.root.join(scaffold::COORDINATOR_FILE).exists() {
        return Ok(());
    }
    let message = format!("{} is missing", scaffold::COORDINATOR_FILE);
    Err(Error::new(message).hint("run `squad-oc recast`"))
}

/// PATH with this program's folder added: the coordinator does everything by running `squad-oc`.
fn path_with_ourselves() -> Result<std::ffi::OsString> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let ours = process::own_program()?.parent().map(PathBuf::from);
    let folders = std::env::split_paths(&path).chain(ours);
    Ok(std::env::join_paths(folders)?)
}
