//! Recognising credentials in text: known token shapes, private keys, and the user's own values.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use regex::Regex;

const REDACTED: &str = "[redacted]";

/// A private key counts from its header to its footer, or to the end of a text that was cut.
static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    let tokens = [
        "gh[pousr]_[A-Za-z0-9]{30,}",
        "github_pat_[A-Za-z0-9_]{30,}",
        "glpat-[A-Za-z0-9_-]{20,}",
        "sk-(?:ant|proj|or|svcacct|admin)-[A-Za-z0-9_-]{20,}",
        "sk-[A-Za-z0-9]{32,}",
        "[sr]k_live_[A-Za-z0-9]{20,}",
        "(?:AKIA|ASIA)[A-Z0-9]{16}(?-u:\\b)",
        "AIza[A-Za-z0-9_-]{35}",
        "xox[abeprs]-[A-Za-z0-9-]{20,}",
        "npm_[A-Za-z0-9]{36}",
        "pypi-AgE[A-Za-z0-9_-]{40,}",
        "hf_[A-Za-z0-9]{34}",
    ];
    let label = "[A-Z ]*PRIVATE KEY(?: BLOCK)?-----";
    let key = format!(
        "-----BEGIN {label}(?s:.){{0,200}}?[A-Za-z0-9+/]{{40}}(?s:.)*?(?:-----END {label}|\\z)"
    );
    Regex::new(&format!("(?-u:\\b)(?:{})|{key}", tokens.join("|"))).expect("the pattern is valid")
});

static VALUES: LazyLock<Mutex<Vec<String>>> = LazyLock::new(|| {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let secret = variables.filter(|(name, value)| names_a_secret(name) && looks_secret(value));
    Mutex::new(secret.map(|(_, value)| value.trim().to_owned()).collect())
});

fn values() -> MutexGuard<'static, Vec<String>> {
    VALUES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn names_a_secret(name: &str) -> bool {
    let endings = "TOKEN SECRET PASSWORD PASSWD APIKEY CREDENTIALS";
    name.to_uppercase().split('_').any(|word| {
        matches!(word, "KEY" | "PAT" | "PASS") || endings.split(' ').any(|end| word.ends_with(end))
    })
}

/// A password such as `postgres`, or the path of a key, is also ordinary text in a project.
fn looks_secret(value: &str) -> bool {
    let is_word = value.len() < 16 && value.bytes().all(|byte| byte.is_ascii_lowercase());
    let path = std::path::Path::new(value);
    value.trim().len() >= 8 && !is_word && !(path.is_absolute() && path.exists())
}

/// Treats `value` as a secret from now on, for one that came from outside the environment.
pub fn register(value: &str) {
    if looks_secret(value) {
        values().push(value.to_owned());
    }
}

pub fn contains(text: &str) -> bool {
    values().iter().any(|value| text.contains(value)) || SHAPES.is_match(text)
}

/// `text` with each secret replaced. Scrub before cutting a text: half a token is not recognised.
pub fn scrub(text: &str) -> String {
    let mut text = SHAPES.replace_all(text, REDACTED).into_owned();
    for value in values().iter() {
        text = text.replace(value, REDACTED);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn private_key(kind: &str, body: &str) -> String {
        let label = format!("{kind} PRIVATE KEY-----");
        format!("-----BEGIN {label}\n{body}\n-----END {label}")
    }

    #[test]
    fn shapes_are_scrubbed_and_ordinary_text_is_not() {
        let body = "A1b2".repeat(10);
        let key = private_key("OPENSSH", &body);
        for secret in [
            format!("ghs_{body}"),
            format!("sk-ant-api03-{body}"),
            format!("AKIA{}", "Q7".repeat(8)),
            key,
        ] {
            assert_eq!(scrub(&format!("x={secret};")), "x=[redacted];");
        }
        let header = "if pem.starts_with(\"-----BEGIN PRIVATE KEY-----\") {}";
        for plain in [
            "task-runner-for-the-long-night-of-work",
            "ghp_example",
            header,
        ] {
            assert!(!contains(plain), "{plain}");
        }
    }

    #[test]
    fn only_secret_looking_values_of_secret_variables_count() {
        for name in ["GH_TOKEN", "PGPASSWORD", "aws_secret_access_key"] {
            assert!(names_a_secret(name), "{name}");
        }
        for name in ["KEYBOARD", "PATH", "TOKENIZERS"] {
            assert!(!names_a_secret(name), "{name}");
        }
        assert!(looks_secret("hunter2-xyz"));
        assert!(!looks_secret("postgres") && !looks_secret("true"));
    }

    #[test]
    fn fuzz_scrubbing() {
        let body = "A1b2".repeat(10);
        let key = private_key("RSA", &body);
        let tokens = format!(
            "a=ghp_{body} AKIA{} hf_{} sk-ant-{body}",
            "Q7".repeat(8),
            &body[..34]
        );
        crate::sys::fuzz::run(&[&key, &tokens], |text| {
            let scrubbed = scrub(text);
            assert_eq!(contains(text), scrubbed != text);
            assert!(!contains(&scrubbed));
        });
    }
}
