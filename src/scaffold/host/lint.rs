//! Mistakes in agent files that OpenCode does not report well: with YAML it cannot parse it drops
//! the agent's permissions silently, and one bad value stops it for the whole project.

use serde_json::Value;

use super::{AGENTS, sync};
use crate::error::Result;
use crate::sys::{files, frontmatter};
use crate::team::{Project, names};

type Test = fn(&Value) -> bool;

/// Each mistake, after the file and line that it is in.
pub fn broken_agents(project: &Project) -> Result<Vec<String>> {
    let folder = project.root.join(AGENTS);
    let mut found = Vec::new();
    for (name, metadata) in files::walk(&folder, |_| true)? {
        if metadata.is_file() && name.ends_with(".md") {
            let bytes = files::read_bytes(&folder.join(&name))?.unwrap_or_default();
            if let Some((line, mistake)) = mistake_in(&bytes) {
                found.push(format!("{AGENTS}{name}:{line}: {mistake}"));
            }
        }
    }
    Ok(found)
}

fn mistake_in(bytes: &[u8]) -> Option<(usize, String)> {
    if bytes.contains(&0) {
        return Some((1, "OpenCode cannot read UTF-16; save it as UTF-8".into()));
    }
    let text = sync::normalized(bytes);
    let (yaml, _) = frontmatter::split(&text);
    let fields = match frontmatter::fields(yaml) {
        Ok(fields) => fields,
        Err(error) => {
            let line = error.location().map_or(0, |place| place.line()) + 1;
            return Some((
                line,
                "this is not valid YAML, so OpenCode ignores the agent's permissions".into(),
            ));
        }
    };
    let rules: [(&str, Test, &str); 4] = [
        (
            "mode",
            |mode| matches!(mode.as_str(), Some("primary" | "subagent" | "all")),
            "primary, subagent or all",
        ),
        (
            "model",
            |model| model.as_str().is_some_and(names::is_model),
            "provider/model",
        ),
        (
            "tools",
            Value::is_object,
            "a map from tool to true or false",
        ),
        (
            "permission",
            is_permission,
            "allow, ask or deny for each tool",
        ),
    ];
    let (key, _, expected) = rules
        .into_iter()
        .find(|(key, is_valid, _)| fields.get(key).is_some_and(|value| !is_valid(value)))?;
    let line = yaml
        .lines()
        .position(|line| line.starts_with(key))
        .unwrap_or(0)
        + 2;
    Some((line, format!("`{key}` must be {expected}")))
}

fn is_permission(value: &Value) -> bool {
    match value {
        Value::Object(rules) => rules.values().all(is_permission),
        value => matches!(value.as_str(), Some("allow" | "ask" | "deny")),
    }
}
