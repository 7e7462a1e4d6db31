//! What may name a member, its folder, its agent and its model.

use crate::error::{Error, Result};
use crate::sys::text;

pub const COORDINATOR: &str = "squad";

/// OpenCode's own agents. A file with one of these names would merge into the built-in.
pub const BUILT_IN_AGENTS: [&str; 7] = [
    "build",
    "plan",
    "general",
    "explore",
    "title",
    "summary",
    "compaction",
];

/// Each stock id, and its name under the office theme.
pub const OFFICE: [(&str, &str); 4] = [
    ("lead", "Michael"),
    ("frontend", "Jim"),
    ("backend", "Dwight"),
    ("tester", "Pam"),
];

pub const MAX_ID_BYTES: usize = 64;

/// The id that a name stands for when no charter path gives one.
pub fn id_of(name: &str) -> String {
    name.to_lowercase().replace(' ', "-")
}

/// Whether `id` is one plain folder name.
pub fn is_safe(id: &str) -> bool {
    id.len() <= MAX_ID_BYTES
        && id.starts_with(char::is_alphanumeric)
        && !id.ends_with('.')
        && id
            .chars()
            .all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'))
}

/// The name of the OpenCode agent for `id`, clear of the built-in ones.
pub fn agent_of(id: &str) -> String {
    let name = if id.is_ascii() {
        id.to_owned()
    } else {
        text::slug(id, MAX_ID_BYTES)
    };
    if BUILT_IN_AGENTS.contains(&name.as_str()) {
        format!("{COORDINATOR}-{name}")
    } else {
        name
    }
}

/// Whether `text` has the form `provider/model`.
pub fn is_model(text: &str) -> bool {
    let is_part = |part: &str| part.starts_with(|c: char| c.is_alphanumeric() || "@~".contains(c));
    text.chars()
        .all(|c| c.is_alphanumeric() || "/-_.:@+~".contains(c))
        && text
            .split_once('/')
            .is_some_and(|(provider, model)| is_part(provider) && is_part(model))
}

/// The model that `text` pins; `-` pins none.
pub fn check_pin(text: &str) -> Result<Option<&str>> {
    match text.trim() {
        "-" => Ok(None),
        model if is_model(model) => Ok(Some(model)),
        other => Err(Error::usage(format!("`{other}` is not a model"))
            .hint("write it as provider/model, as `squad-oc models` lists them; `-` clears a pin")),
    }
}

/// A new member's name, tidied, if it is fit for a table cell, a folder and an agent.
pub fn check_name(name: &str) -> Result<String> {
    let refuse = |why: &str, hint: &str| {
        let shown = text::abridge(name, MAX_ID_BYTES);
        Err(Error::usage(format!("{shown:?} cannot name a member: {why}")).hint(hint))
    };
    let is_accent = |c: char| ('\u{300}'..'\u{370}').contains(&c);
    let is_fit = |c: char| c.is_alphanumeric() || is_accent(c) || " -_.'".contains(c);
    let id = text::slug(name, usize::MAX);
    let is_device = ["con", "prn", "aux", "nul"].contains(&id.as_str());
    if !name.chars().all(is_fit)
        || !name.trim().starts_with(char::is_alphanumeric)
        || name.contains("..")
        || id.is_empty()
    {
        refuse(
            "it has to be plain words",
            "start with a letter or digit, and use only those, spaces and - _ . '",
        )
    } else if name.len().max(id.len()) > MAX_ID_BYTES {
        refuse(
            "it is too long",
            "use a short name, and describe the job with --role",
        )
    } else if id == COORDINATOR || BUILT_IN_AGENTS.contains(&id.as_str()) || is_device {
        refuse(
            "the name is reserved",
            "choose another; the coordinator, OpenCode's own agents and Windows devices keep theirs",
        )
    } else {
        Ok(text::one_line(name))
    }
}
