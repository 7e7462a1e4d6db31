//! Making the coordinator hand work out. OpenCode and Claude Code ask here about its tool calls.

mod claude;
mod conversation;
mod event;
mod hook;
mod opencode;
mod rules;
mod suggestion;
mod tally;
mod team_summary;
mod tool_call;
mod verify;

use std::path::Path;

use serde_json::Value;

pub use event::Host;
pub use tally::{Tally, tally};
pub use verify::{prove, require_current_plugin};

use crate::actions::windows;
use crate::error::{Context, Result};
use crate::sys::files;

/// Answers one `input` in the host's own format. For `None`, print nothing.
pub fn answer(host: Host, here: &Path, input: &[u8]) -> Result<Option<Value>> {
    if windows::refuse_workers(here).is_err() {
        return Ok(None);
    }
    let answer = match host {
        Host::Opencode => opencode::answer(here, read(input)?),
        Host::Claude => claude::answer(here, read(input)?),
    }?;
    verify::acknowledge()?;
    Ok(answer)
}

fn read<T: serde::de::DeserializeOwned>(input: &[u8]) -> Result<T> {
    serde_json::from_str(&files::decode(input))
        .context(|| "stdin does not hold a hook's event")
        .map_err(|error| error.hint("`squad-oc mcp install` sets up the callers of this command"))
}
