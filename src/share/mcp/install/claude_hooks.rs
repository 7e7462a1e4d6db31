//! The hooks by which Claude Code calls `squad-oc hook`, among the user's own.

use jsonc_parser::cst::{CstArray, CstObject};
use serde_json::{Value, json};

use super::{Direction, json::edit_section};
use crate::error::{Error, Result};
use crate::share::mcp::{input, load, parse};
use crate::team::Project;

pub const FILE: &str = ".claude/settings.json";
const CALL: &str = "squad-oc hook claude";
/// Each event, and the tools that it is wanted for.
const EVENTS: [(&str, Option<&str>); 4] = [
    ("SessionStart", None),
    ("UserPromptSubmit", None),
    (
        "PreToolUse",
        Some("Read|Edit|MultiEdit|Write|NotebookEdit|WebSearch|WebFetch|Bash"),
    ),
    (
        "PostToolUse",
        Some("Agent|Task|Bash|mcp__squad__add|mcp__squad__plan|mcp__squad__work|mcp__squad__join"),
    ),
];

/// Silent on a machine without the program. Exit code 2 would block the tool, and that is how the
/// Go program of the same name refuses a command that it does not know.
fn command() -> String {
    format!("! command -v squad-oc >/dev/null || {CALL} || exit 1")
}

fn is_ours(hook: &Value) -> bool {
    hook["command"].as_str().is_some_and(|it| it.contains(CALL))
}

/// The events for which `settings` do not call us.
fn lacking(settings: &Value) -> Vec<(&'static str, Option<&'static str>)> {
    let is_called = |event: &str| {
        let groups = settings["hooks"][event].as_array().into_iter().flatten();
        let hooks = groups.filter_map(|group| group["hooks"].as_array());
        hooks.flatten().any(is_ours)
    };
    EVENTS
        .into_iter()
        .filter(|(event, _)| !is_called(event))
        .collect()
}

/// An error if the settings have only some of our hooks.
pub fn has_claude_hooks(project: &Project) -> Result<bool> {
    match lacking(&load(project, &project.root.join(FILE))?.into())[..] {
        [] => Ok(true),
        ref all if all.len() == EVENTS.len() => Ok(false),
        [(event, _), ..] => Err(Error::new(format!("{FILE} does not call it for {event}"))
            .hint("run `squad-oc mcp install claude`")),
    }
}

pub fn set(text: &str, direction: Direction) -> Result<String> {
    let lacking = lacking(&parse(text)?.into());
    match direction {
        Direction::Install => edit_section(text, "hooks", |events| {
            lacking
                .iter()
                .try_for_each(|(event, tools)| add(events, event, *tools))
        }),
        Direction::Undo if lacking.len() == EVENTS.len() => Ok(text.into()),
        Direction::Undo => edit_section(text, "hooks", |events| {
            for event in events.properties() {
                let groups = event.array_value();
                if groups.is_some_and(|groups| take_ours_from(&groups)) {
                    event.remove();
                }
            }
            Ok(())
        }),
    }
}

fn add(events: &CstObject, event: &str, tools: Option<&str>) -> Result<()> {
    let groups = events
        .array_value_or_create(event)
        .ok_or_else(|| Error::new(format!("`hooks.{event}` is not a list")))?;
    let mut group = tools.map_or(json!({}), |tools| json!({ "matcher": tools }));
    group["hooks"] = json!([{ "type": "command", "command": command(), "timeout": 10 }]);
    groups.append(input(&group));
    Ok(())
}

/// Takes our hooks out of a list of hooks or of groups, and says whether that emptied it.
fn take_ours_from(list: &CstArray) -> bool {
    let had_any = !list.elements().is_empty();
    for element in list.elements() {
        let inner = element.as_object().and_then(|it| it.array_value("hooks"));
        if element.to_serde_value().is_some_and(|hook| is_ours(&hook))
            || inner.is_some_and(|hooks| take_ours_from(&hooks))
        {
            element.remove();
        }
    }
    had_any && list.elements().is_empty()
}
