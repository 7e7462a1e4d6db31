//! Parsing YAML that is not trusted.

use serde::de::Error as _;
use serde_json::Value;

/// The parser's time is quadratic in the nesting, and it checks the depth only afterwards.
const MAX_BRACKETS: usize = 5000;

pub fn parse(text: &str) -> serde_yaml::Result<Value> {
    if text.matches(['[', '{']).count() > MAX_BRACKETS {
        let message = format!("it opens more than {MAX_BRACKETS} brackets");
        return Err(serde_yaml::Error::custom(message));
    }
    serde_yaml::from_str(text)
}

#[test]
fn endless_nesting_is_refused_unread() {
    let error = parse(&"[\"]\", {".repeat(500_000)).unwrap_err();
    assert!(error.to_string().contains("brackets"));
}
