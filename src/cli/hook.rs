use std::io::IsTerminal;
use std::path::Path;

use crate::delegation::{self, Host};
use crate::error::{Error, Result};
use crate::sys::files;
use crate::ui;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Whose event is on stdin, as JSON
    host: Host,
}

pub fn run(here: &Path, args: &Args) -> Result<()> {
    let stdin = std::io::stdin();
    if stdin.is_terminal() {
        return Err(
            Error::usage("`hook` is called by OpenCode and Claude Code, not by hand")
                .hint("`squad-oc doctor` shows whether they call it"),
        );
    }
    let question = files::read_bounded(stdin, "the event")?;
    match delegation::answer(args.host, here, &question)? {
        Some(answer) => ui::json(&answer),
        None => Ok(()),
    }
}
