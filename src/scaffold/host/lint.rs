//! Mistakes in agent files that OpenCode does not report well: version 2 skips such a file in
//! silence. Version 1 drops the permissions in YAML that it cannot parse, and one bad value stops
//! it for the whole project.

use serde_json::Value;

use super::{AGENTS, hand_edits};
use crate::error::Result;
use crate::sys::{files, frontmatter};
use crate::team::{Project, names};

type Test = fn(&Value) -> bool;

/// A key, a test of its value, and the valid values in words.
const RULES: [(&str, Test, &str); 17] = [
    ("mode", is_mode, "primary, subagent or all"),
    ("model", is_model, "provider/model"),
    ("tools", is_switches, "a map from tool to true or false"),
    (
        "permission",
        is_permission,
        "allow, ask or deny for each tool",
    ),
    (
        "permissions",
        is_rule_list,
        "a list of rules, each with an action, a resource and an effect",
    ),
    ("description", Value::is_string, "text"),
    ("variant", Value::is_string, "text"),
    ("color", is_color, "like \"#ff5733\", in quotes"),
    ("steps", is_count, "a whole number above 0"),
    ("maxSteps", is_count, "a whole number above 0"),
    ("temperature", Value::is_number, "a number"),
    ("top_p", Value::is_number, "a number"),
    ("hidden", Value::is_boolean, "true or false"),
    ("disable", Value::is_boolean, "true or false"),
    ("disabled", Value::is_boolean, "true or false"),
    ("options", Value::is_object, "a map"),
    ("request", Value::is_object, "a map"),
];
const WITHOUT_PATTERNS: [&str; 3] = ["question", "websearch", "doom_loop"];
const THEME_COLORS: [&str; 7] = [
    "primary",
    "secondary",
    "accent",
    "success",
    "warning",
    "error",
    "info",
];
/// One of these makes OpenCode 2 read the file as its own kind, which has no [`OLD_RULE_KEYS`].
const NEW_KEYS: [&str; 4] = ["permissions", "request", "system", "disabled"];
const OLD_RULE_KEYS: [&str; 2] = ["permission", "tools"];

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
    let text = hand_edits::normalized(bytes);
    let (yaml, _) = frontmatter::split(&text);
    let fields = match frontmatter::fields(yaml) {
        Ok(fields) => fields,
        Err(error) => {
            let line = error.location().map_or(0, |place| place.line()) + 1;
            let mistake = "this is not valid YAML, so OpenCode ignores the agent's permissions, or the whole agent";
            return Some((line, mistake.into()));
        }
    };
    let line_of = |key: &str| {
        let starts = |line: &str| line.split(':').next().map(str::trim_end) == Some(key);
        yaml.lines().position(starts).unwrap_or(0) + 2
    };
    let is_bad = |(key, is_valid, _): &(&str, Test, &str)| {
        fields.get(key).is_some_and(|value| !is_valid(value))
    };
    if let Some((key, _, expected)) = RULES.into_iter().find(is_bad) {
        let mistake = format!("`{key}` must be {expected}, or OpenCode does not load the agent");
        return Some((line_of(key), mistake));
    }
    let has = |key: &&str| fields.get(key).is_some();
    let old = OLD_RULE_KEYS.into_iter().find(has)?;
    let new = NEW_KEYS.into_iter().find(has)?;
    let mistake = format!(
        "OpenCode 2 ignores `{old}` in a file that has `{new}`; use the keys of one version only"
    );
    Some((line_of(old), mistake))
}

fn is_action(value: &Value) -> bool {
    matches!(value.as_str(), Some("allow" | "ask" | "deny"))
}

fn is_permission(value: &Value) -> bool {
    let is_rule = |(tool, rule): (&String, &Value)| match rule {
        Value::Object(patterns) => {
            !WITHOUT_PATTERNS.contains(&tool.as_str()) && patterns.values().all(is_action)
        }
        rule => is_action(rule),
    };
    value
        .as_object()
        .map_or_else(|| is_action(value), |rules| rules.iter().all(is_rule))
}

fn is_rule_list(value: &Value) -> bool {
    let is_rule = |rule: &Value| {
        rule["action"].is_string() && rule["resource"].is_string() && is_action(&rule["effect"])
    };
    value
        .as_array()
        .is_some_and(|rules| rules.iter().all(is_rule))
}

fn is_switches(value: &Value) -> bool {
    value
        .as_object()
        .is_some_and(|tools| tools.values().all(Value::is_boolean))
}

fn is_mode(value: &Value) -> bool {
    matches!(value.as_str(), Some("primary" | "subagent" | "all"))
}

/// OpenCode 2 takes a variant after `#`.
fn is_model(value: &Value) -> bool {
    let model = value.as_str().and_then(|text| text.split('#').next());
    model.is_some_and(names::is_model)
}

fn is_count(value: &Value) -> bool {
    value.as_u64().is_some_and(|count| count > 0)
}

fn is_color(value: &Value) -> bool {
    let color = value.as_str().unwrap_or_default();
    let is_hex =
        |digits: &str| digits.len() == 6 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    color.strip_prefix('#').is_some_and(is_hex) || THEME_COLORS.contains(&color)
}
