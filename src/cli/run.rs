use std::path::{Path, PathBuf};

use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::engine::opencode::SharedServer;
use crate::engine::{Activity, Turn};
use crate::error::{Error, Result};
use crate::standalone::models::opencode_program;
use crate::standalone::run::{self, Request};
use crate::sys::{files, process, text};
use crate::team::Project;
use crate::trace::Usage;
use crate::ui;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The prompt
    #[arg(
        short,
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        required_unless_present = "file"
    )]
    prompt: Option<String>,
    /// Read the prompt from FILE instead; `-` is stdin
    #[arg(long)]
    file: Option<PathBuf>,
    /// A member, or any other OpenCode agent
    #[arg(long, value_name = "MEMBER", default_value = "squad")]
    agent: String,
    /// The model, in place of the agent's own
    #[arg(long, value_name = "PROVIDER/ID")]
    model: Option<String>,
    /// An OpenCode server [default: OPENCODE_BASE_URL, else the usual one, started if need be]
    #[arg(long)]
    url: Option<String>,
    /// Print the reply and its usage as JSON, at the end
    #[arg(long)]
    json: bool,
}

pub async fn run(here: &Path, args: &Args) -> Result<()> {
    let request = Request {
        text: args.text()?,
        agent: args.agent.clone(),
        model: args.model()?,
        server: SharedServer::at(args.url.as_deref(), opencode_program())?,
        approver: approve,
    };
    let project = Project::find(here)?;
    let stop = CancellationToken::new();
    let (interrupted, stopper) = (process::interrupted()?, stop.clone());
    tokio::spawn(async move {
        interrupted.await;
        stopper.cancel();
    });
    let mut printer = ReplyPrinter {
        streams: !args.json,
        mid_line: false,
        write_error: None,
    };
    let mut watch = |activity| {
        if let Err(error) = printer.show(activity) {
            printer.write_error = Some(error);
            stop.cancel();
        }
    };
    ui::busy("Waiting for OpenCode");
    let reply = run::prompt(&project, request, &mut watch, &stop).await?;
    reply.warnings.iter().for_each(ui::warn);
    printer.write_error.take().map_or(Ok(()), Err)?;
    printer.end_line()?;
    report(&reply.turn, &reply.trace_id, args.json)?;
    reply.turn.failure.map_or(Ok(()), |it| Err(it.error))
}

impl Args {
    fn text(&self) -> Result<String> {
        let text = match &self.file {
            Some(file) if file == Path::new("-") => {
                files::decode(&files::read_bounded(std::io::stdin(), "stdin")?)
            }
            Some(file) => files::read_text(file)?
                .ok_or_else(|| Error::new(format!("there is no file {}", file.display())))?,
            None => self.prompt.clone().unwrap_or_default(),
        };
        if self.file.is_some() && self.prompt.is_some() {
            ui::warn("--file is given, so --prompt is not sent");
        }
        if text.trim().is_empty() {
            return Err(Error::usage("the prompt is empty").hint("say what you want done"));
        }
        Ok(text)
    }

    fn model(&self) -> Result<Option<String>> {
        match &self.model {
            Some(model) if !model.trim_matches('/').contains('/') => Err(Error::usage(format!(
                "the model `{model}` is not provider/id"
            ))
            .hint("`squad-oc models` lists the ones you can use")),
            model => Ok(model.clone()),
        }
    }
}

struct ReplyPrinter {
    streams: bool,
    mid_line: bool,
    /// The error from writing to stdout, if there was one.
    write_error: Option<Error>,
}

impl ReplyPrinter {
    fn show(&mut self, activity: Activity) -> Result<()> {
        let note = match activity {
            Activity::Text(text) if self.streams => {
                // A note has already ended the line, so a new paragraph needs no line breaks.
                let text = text
                    .strip_prefix("\n\n")
                    .filter(|_| !self.mid_line)
                    .unwrap_or(&text);
                self.mid_line = !text.ends_with('\n');
                return ui::write(text);
            }
            Activity::Tool { name, subject } => format!("  {name} {subject}"),
            Activity::Retrying { cause, at } => {
                let seconds = at.duration_since(jiff::Timestamp::now()).as_secs().max(0);
                format!("  {}; trying again in {seconds} s", text::one_line(&cause))
            }
            _ => return Ok(()),
        };
        self.end_line()?;
        ui::note(note);
        Ok(())
    }

    fn end_line(&mut self) -> Result<()> {
        if std::mem::take(&mut self.mid_line) {
            ui::line("")
        } else {
            Ok(())
        }
    }
}

fn approve(action: String) -> Result<(), String> {
    let action = text::one_line(&action);
    if !ui::is_interactive() {
        ui::note(format_args!(
            "  refused, as there is no terminal to ask at: {action}"
        ));
        return Err("Nobody is here to grant this. Go on without it.".into());
    }
    match ui::confirm(&format!("Allow {action}?")) {
        Ok(true) => Ok(()),
        _ => Err("The user refused this. Go on without it.".into()),
    }
}

fn report(turn: &Turn, trace: &str, as_json: bool) -> Result<()> {
    let usage: Usage = turn.calls.iter().map(|it| (it.tokens, it.cost)).collect();
    if as_json {
        let error = turn.failure.as_ref().map(|it| it.error.to_string());
        return ui::json(&json!({
            "reply": turn.reply,
            "conversation": turn.conversation,
            "trace": trace,
            "tokens": usage.tokens,
            "cost": usage.cost,
            "error": error,
        }));
    }
    if !turn.calls.is_empty() {
        ui::note(format_args!("{} tokens, {}", usage.tokens, usage.price()));
    }
    Ok(())
}
