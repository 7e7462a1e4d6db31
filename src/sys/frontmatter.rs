//! Markdown files that open with YAML.

use serde::Serialize;
use serde_json::Value;

use crate::error::Result;

/// Normalises line endings, and spaces after `---`, for [`split`].
pub fn tidy(text: &str) -> String {
    let is_rule = |line: &str| line.trim_end() == "---";
    let lines = text
        .lines()
        .map(|line| if is_rule(line) { "---" } else { line });
    lines.flat_map(|line| [line, "\n"]).collect()
}

/// The YAML and the body. `text` has `\n` between its lines.
pub fn split(text: &str) -> (&str, &str) {
    let parts = text.strip_prefix("---\n").and_then(|rest| {
        let end = text[3..].find("\n---\n")?;
        Some((&rest[..end], &rest[end + "---\n".len()..]))
    });
    parts.unwrap_or(("", text))
}

pub fn join(yaml: &str, body: &str) -> String {
    match yaml {
        "" => body.to_owned(),
        yaml => format!("---\n{yaml}---\n{body}"),
    }
}

pub fn compose(fields: &impl Serialize, body: &str) -> Result<String> {
    Ok(join(&serde_yaml::to_string(fields)?, &format!("\n{body}")))
}

/// The fields as OpenCode reads them: it forgives an unquoted colon in the description.
pub fn fields(yaml: &str) -> serde_yaml::Result<Value> {
    let quote = |line: &str| match line.strip_prefix("description:").map(str::trim) {
        Some(text) if text.contains(':') => format!("description: {}\n", Value::from(text)),
        _ => format!("{line}\n"),
    };
    super::yaml::parse(yaml)
        .or_else(|_| super::yaml::parse(&yaml.lines().map(quote).collect::<String>()))
}
