//! The names that windows may have.

use crate::error::{Error, Result};
use crate::sys::text;
use crate::workspace::Workspace;

/// As the recipient of mail, it means every other window.
pub const EVERYONE: &str = "all";
/// As a reviewer, it hands the review back to the members.
pub const TEAM: &str = "team";
pub const NAME_BYTES: usize = 40;

/// A name is part of a path and a ref, so it is kept as lower-case ASCII.
pub fn normalise(typed: &str) -> Result<String> {
    let name = text::slug(typed, NAME_BYTES + 2);
    if name.is_empty() || name.len() > NAME_BYTES || typed.contains(['/', '\\']) {
        let shown = text::abridge(&text::one_line(typed), 60);
        return Err(Error::usage(format!("`{shown}` cannot be a window's name"))
            .hint(format!("use up to {NAME_BYTES} letters, digits and -")));
    }
    Ok(name)
}

/// The name of the window that `typed` means.
pub fn resolve(workspace: &Workspace, typed: &str) -> Result<String> {
    let name = normalise(typed)?;
    let windows = workspace.ledger.windows()?;
    let names: Vec<_> = windows.iter().map(|it| it.name.as_str()).collect();
    if names.contains(&name.as_str()) {
        return Ok(name);
    }
    let hint = match names.join(", ") {
        none if none.is_empty() => "none has joined yet".into(),
        names => format!("these have joined: {names}"),
    };
    Err(Error::new(format!("there is no window `{name}`")).hint(hint))
}
