//! Our entry in Codex's `config.toml`, with every other byte kept.

use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::{ARGUMENTS, Direction, PROGRAM, SERVER};
use crate::error::{Error, Result};

const SECTION: &str = "mcp_servers";
/// Codex gives up on a tool after a minute, and `plan` or `wait` can take several.
const TOOL_SECONDS: i64 = 900;

pub fn register(text: &str, direction: Direction) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    let mut unwritten = Table::new();
    unwritten.set_implicit(true);
    let servers = document.entry(SECTION).or_insert(Item::Table(unwritten));
    let servers = servers
        .as_table_like_mut()
        .ok_or_else(|| Error::new(format!("`{SECTION}` is not a table")))?;
    let present = servers.get(SERVER);
    let is_ours =
        present.map(|server| super::is_ours(server.get("command").and_then(Item::as_str)));
    match (direction, is_ours) {
        (Direction::Install, Some(false)) => return Err(super::name_is_taken()),
        (Direction::Install, None) => {
            let mut server = Table::new();
            server["command"] = value(PROGRAM);
            server["args"] = value(Array::from_iter(ARGUMENTS));
            server["tool_timeout_sec"] = value(TOOL_SECONDS);
            servers.insert(SERVER, Item::Table(server));
        }
        (Direction::Undo, Some(true)) => _ = servers.remove(SERVER),
        _ => return Ok(text.into()),
    }
    Ok(document.to_string())
}
