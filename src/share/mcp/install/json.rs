//! Our entry in a JSON file of servers, with every other byte kept.

use jsonc_parser::cst::{CstObject, CstRootNode};
use serde_json::Value;

use super::{Direction, SERVER};
use crate::error::{Error, Result};
use crate::share::mcp::{JSONC, input, parse};

const SECTION: &str = "mcpServers";

pub fn register(text: &str, server: &Value, direction: Direction) -> Result<String> {
    let file = Value::Object(parse(text)?);
    let present = file[SECTION].get(SERVER);
    let is_ours = present.map(|server| super::is_ours(server["command"].as_str()));
    match (direction, is_ours) {
        (Direction::Install, Some(false)) => Err(super::name_is_taken()),
        (Direction::Install, None) => edit_section(text, SECTION, |servers| {
            servers.append(SERVER, input(server));
            Ok(())
        }),
        (Direction::Undo, Some(true)) => edit_section(text, SECTION, |servers| {
            servers.get(SERVER).into_iter().for_each(|it| it.remove());
            Ok(())
        }),
        _ => Ok(text.into()),
    }
}

/// Removes a section that ends up empty. If nothing else is left, the whole text is emptied.
pub fn edit_section(
    text: &str,
    key: &str,
    change: impl FnOnce(&CstObject) -> Result<()>,
) -> Result<String> {
    let root = CstRootNode::parse(if text.trim().is_empty() { "{}\n" } else { text }, &JSONC)?;
    let top = root.object_value_or_set();
    let section = top
        .object_value_or_create(key)
        .ok_or_else(|| Error::new(format!("`{key}` is not an object")))?;
    change(&section)?;
    let is_bare = |text: &str| text.split_whitespace().collect::<String>() == "{}";
    if is_bare(&section.to_string()) {
        top.get(key).into_iter().for_each(|it| it.remove());
    }
    Ok(Some(root.to_string())
        .filter(|text| !is_bare(text))
        .unwrap_or_default())
}
