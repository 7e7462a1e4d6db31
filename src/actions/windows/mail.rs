//! Writing to other windows.

use crate::actions::Caller;
use crate::actions::window_name::{self, EVERYONE};
use crate::error::{Error, Result};
use crate::ledger::{Draft, Letter, LetterKind};
use crate::task::{TaskId, USER};
use crate::workspace::Workspace;

const MAX_TEXT_BYTES: usize = 16 << 10;

/// `to` is a window, `user` or `all`.
pub fn send(
    workspace: &Workspace,
    caller: &Caller,
    kind: LetterKind,
    to: &str,
    text: &str,
    task: Option<TaskId>,
) -> Result<Vec<Letter>> {
    let (ledger, from) = (&workspace.ledger, caller.name());
    task.map(|id| ledger.get(id)).transpose()?;
    let recipients = match window_name::normalise(to)?.as_str() {
        USER => vec![USER.into()],
        EVERYONE => {
            let names = ledger.windows()?.into_iter().map(|window| window.name);
            names.filter(|name| name != from).collect()
        }
        name => vec![window_name::resolve(workspace, name)?],
    };
    if recipients.is_empty() {
        return Err(Error::new("no other window has joined").hint("send it once one has"));
    }
    let draft = Draft {
        from,
        kind,
        task,
        text: checked(text)?,
        answers: None,
    };
    ledger.post(draft, &recipients)
}

pub fn reply(workspace: &Workspace, caller: &Caller, id: i64, text: &str) -> Result<Vec<Letter>> {
    let letter = workspace.ledger.letter(id)?;
    if letter.to != caller.name() {
        let message = format!("m{id} is to {}, not to {}", letter.to, caller.name());
        return Err(Error::new(message).hint("send a message instead"));
    } else if letter.kind == LetterKind::Notice {
        return Err(Error::new(format!("m{id} is a notice from the program"))
            .hint("act on its task, or write to a window"));
    }
    let draft = Draft {
        from: caller.name(),
        kind: LetterKind::Answer,
        task: letter.task,
        text: checked(text)?,
        answers: Some(id),
    };
    workspace.ledger.post(draft, &[letter.from])
}

fn checked(text: &str) -> Result<&str> {
    if text.trim().is_empty() {
        Err(Error::usage("the letter is empty").hint("give its text"))
    } else if text.len() > MAX_TEXT_BYTES {
        let error = Error::usage(format!("the letter is over {} KiB", MAX_TEXT_BYTES >> 10));
        Err(error.hint("put the details in a file, and name that file"))
    } else {
        Ok(text)
    }
}
