use crate::actions::windows;
use crate::cli::common::parse_id;
use crate::cli::task::caller::CallerFlag;
use crate::error::Result;
use crate::ledger::{Letter, LetterKind};
use crate::task::TaskId;
use crate::ui;
use crate::workspace::Workspace;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Send a message
    Send(Writing),
    /// Send a question, which stays open until it has a reply
    Ask(Writing),
    /// Answer a letter
    Reply {
        /// The letter, such as m3
        #[arg(value_parser = parse_letter)]
        id: i64,
        /// What to say
        text: String,
        #[command(flatten)]
        who: CallerFlag,
    },
    /// Read your new mail
    Mail(CallerFlag),
    /// Show what you have sent, with receipts
    Sent(CallerFlag),
}

#[derive(Debug, clap::Args)]
pub struct Writing {
    /// A window, `user` or `all`
    to: String,
    /// What to say
    text: String,
    /// The task that it is about
    #[arg(long, value_name = "ID", value_parser = parse_id)]
    task: Option<TaskId>,
    #[command(flatten)]
    who: CallerFlag,
}

pub fn run(workspace: &Workspace, command: Command, json: bool) -> Result<()> {
    let send = |kind, it: Writing| {
        let caller = it.who.caller(workspace)?;
        windows::send(workspace, &caller, kind, &it.to, &it.text, it.task)
    };
    let show: fn(&Letter) -> String = match command {
        Command::Mail(_) | Command::Sent(_) => Letter::to_string,
        _ => Letter::dispatch,
    };
    let letters = match command {
        Command::Send(writing) => send(LetterKind::Message, writing),
        Command::Ask(writing) => send(LetterKind::Question, writing),
        Command::Reply { id, text, who } => {
            windows::reply(workspace, &who.caller(workspace)?, id, &text)
        }
        Command::Mail(who) => who.caller(workspace)?.read_mail(workspace),
        Command::Sent(who) => who.caller(workspace)?.sent_mail(workspace),
    }?;
    if json {
        return ui::json(&letters);
    } else if letters.is_empty() {
        ui::note("There is no mail.");
    }
    letters.iter().map(show).try_for_each(ui::line)
}

fn parse_letter(text: &str) -> Result<i64, &'static str> {
    let digits = text.strip_prefix(['m', 'M']).unwrap_or(text);
    digits
        .parse()
        .map_err(|_| "expected a letter's id, such as m3")
}
