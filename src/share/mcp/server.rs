//! Converting one MCP server's entry, in the `mcpServers` format or OpenCode's, to OpenCode's.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::layout;
use crate::error::{Error, Result};
use crate::sys::secrets;

/// `${NAME}`, or `${env:NAME}` as some editors write it.
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\$\{(?:env:)?([A-Za-z_][A-Za-z0-9_]*)\}"));
/// The placeholders that OpenCode fills in.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| regex(r"\{(?:env|file):[^}]*\}"));
/// A word with a token's prefix, a password in a URL, or a literal under a secret's name.
static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x) (?: ^ | [^A-Za-z0-9] ) (?: sk- | gh[pousr]_ | github_pat_ ) [A-Za-z0-9]
        | :// [^/\s:@]* : [^/\s@]+ @
        | (?i-u: token | secret | password | api[-_]?key | authorization )
          = (?: [A-Za-z]+ \x20 )? [A-Za-z0-9] [A-Za-z0-9+_.\-]{7}",
    )
});

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

#[derive(Deserialize)]
struct Given {
    #[serde(rename = "type")]
    kind: Option<String>,
    command: Option<Command>,
    #[serde(default)]
    args: Vec<Value>,
    #[serde(default)]
    env: Map<String, Value>,
    #[serde(default)]
    environment: Map<String, Value>,
    url: Option<String>,
    #[serde(default)]
    headers: Map<String, Value>,
    enabled: Option<bool>,
    #[serde(default)]
    disabled: bool,
    timeout: Option<Timeout>,
    oauth: Option<Value>,
    codemode: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`timeout` is a number of milliseconds")]
enum Timeout {
    ForAll(u64),
    /// OpenCode 2 has one for each stage, such as `startup`.
    ByStage(BTreeMap<String, u64>),
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "`command` is a program's name, or a list of words"
)]
enum Command {
    Program(String),
    Words(Vec<Value>),
}

pub fn convert(given: &Value) -> Result<Value> {
    let mut given = Given::deserialize(given)?;
    let is_remote = match given.kind.as_deref().map(str::to_lowercase).as_deref() {
        None | Some("") => given.url.is_some(),
        Some("local" | "stdio") => false,
        Some("remote" | "http" | "sse" | "streamable-http" | "streamablehttp") => true,
        Some(other) => {
            return Err(Error::new(format!("`{other}` is not a type of server"))
                .hint("use `local` or `remote`"));
        }
    };
    let enabled = given.enabled.unwrap_or(!given.disabled);
    let mut server = if is_remote {
        let url = given.url.filter(|url| !url.is_empty());
        let url = url.ok_or_else(|| missing("url"))?;
        json!({ "type": "remote", "enabled": enabled, "url": url, "headers": texts(given.headers), "oauth": given.oauth.as_ref().map(layout::flat_oauth) })
    } else {
        let words = match given.command {
            Some(Command::Program(program)) if !program.is_empty() => vec![program.into()],
            Some(Command::Words(words)) if !words.is_empty() => words,
            _ => return Err(missing("command")),
        };
        let command: Vec<_> = words.into_iter().chain(given.args).map(text).collect();
        given.env.extend(given.environment);
        json!({ "type": "local", "enabled": enabled, "command": command, "environment": texts(given.env) })
    };
    server["timeout"] = match given.timeout {
        Some(Timeout::ForAll(limit)) => limit.into(),
        Some(Timeout::ByStage(limits)) => limits.into_values().max().into(),
        None => Value::Null,
    };
    server["codemode"] = given.codemode.into();
    if let Value::Object(fields) = &mut server {
        fields.retain(|_, value| !value.is_null());
    }
    resolve("", &mut server)?;
    Ok(server)
}

fn missing(key: &str) -> Error {
    Error::new(format!("it has no `{key}`"))
        .hint("a local server needs a `command`, and a remote one a `url`")
}

/// OpenCode takes only strings, and people write `"PORT": 8080`.
fn text(value: Value) -> Value {
    match value {
        Value::String(_) => value,
        other => other.to_string().into(),
    }
}

fn texts(fields: Map<String, Value>) -> Option<Map<String, Value>> {
    let texts = fields.into_iter().map(|(key, value)| (key, text(value)));
    Some(texts.collect()).filter(|texts: &Map<_, _>| !texts.is_empty())
}

/// Rewrites the variables in every string, and refuses secrets. `label` is the key or flag before it.
fn resolve(label: &str, value: &mut Value) -> Result<()> {
    match value {
        Value::String(text) => {
            *text = VARIABLE.replace_all(text, "{env:$1}").into_owned();
            check(label, text)
        }
        Value::Array(words) => {
            let mut label = label.to_owned();
            words.iter_mut().try_for_each(|word| {
                resolve(&label, word)?;
                let is_flag = |word: &&str| word.starts_with('-') && !word.contains('=');
                let flag = word.as_str().filter(is_flag);
                label = flag.unwrap_or("command").to_owned();
                Ok(())
            })
        }
        Value::Object(fields) => fields
            .iter_mut()
            .try_for_each(|(key, value)| resolve(key, value)),
        _ => Ok(()),
    }
}

fn check(label: &str, text: &str) -> Result<()> {
    let literal = REFERENCE.replace_all(text, " ");
    if LITERAL.is_match(&format!("{label}={literal}")) || secrets::contains(&literal) {
        Err(Error::new(format!("`{label}` holds a literal secret"))
            .hint("put it in an environment variable, and write `${NAME}` in its place"))
    } else if text.contains("${") {
        Err(Error::new(format!(
            "`{label}` uses a kind of `${{…}}` that OpenCode cannot fill in"
        ))
        .hint("write `${NAME}` for an environment variable, with no default"))
    } else {
        Ok(())
    }
}
