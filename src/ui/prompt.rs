//! Questions to the person at the terminal.

use std::io::{self, IsTerminal, Write};

use super::{idle, printable};
use crate::error::Result;

/// Whether a person is there to see a question and answer it.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Reads one line in answer to `question`. Only call this if [`is_interactive`].
pub fn ask(question: &str) -> Result<String> {
    idle();
    write!(io::stderr(), "{} ", printable(question))?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(answer.trim().to_owned())
}

/// Asks `question`, followed by `[y/N]`. Without a terminal nothing is asked, and the answer is no.
pub fn confirm(question: &str) -> Result<bool> {
    if !is_interactive() {
        return Ok(false);
    }
    let answer = ask(&format!("{question} [y/N]"))?;
    Ok(matches!(answer.to_lowercase().as_str(), "y" | "yes"))
}

/// [`confirm`] on another thread, so that the runner and Ctrl-C keep working meanwhile.
pub async fn confirm_async(question: impl Into<String>) -> Result<bool> {
    let question = question.into();
    tokio::task::spawn_blocking(move || confirm(&question)).await?
}
