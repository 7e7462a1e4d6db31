//! The dotted keys of all settings, and the nearest one to a misspelt key.

use serde_json::{Map, Value};

use super::Settings;
use crate::error::Error;

/// Each value below `value` that is not a table, with its dotted key.
pub fn leaves(prefix: &str, value: Value) -> Vec<(String, Value)> {
    match value {
        Value::Object(table) if !table.is_empty() => {
            let inner = |(name, value)| leaves(&format!("{prefix}{name}."), value);
            table.into_iter().flat_map(inner).collect()
        }
        value => vec![(prefix.trim_end_matches('.').to_owned(), value)],
    }
}

pub fn keys() -> impl Iterator<Item = String> {
    let defaults = serde_json::to_value(Settings::default()).unwrap_or_default();
    leaves("", defaults).into_iter().map(|(key, _)| key)
}

/// The known key that is most like `wrong`, which may also be in the wrong table.
fn nearest(wrong: &str) -> String {
    let wrong = crate::sys::text::head(wrong, 100).to_lowercase();
    let last = |key: &str| key.rsplit('.').next().unwrap_or(key).to_owned();
    let likeness = |key: &String| {
        let whole = strsim::jaro_winkler(&wrong, key);
        whole + 2.0 * whole.max(strsim::jaro_winkler(&last(&wrong), &last(key)))
    };
    keys()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        .unwrap_or_default()
}

pub fn unknown(key: &str) -> Error {
    Error::usage(format!("there is no setting `{key}`")).hint(format!(
        "did you mean `{}`? `squad-oc config list` shows them all",
        nearest(key)
    ))
}

/// For a file that has a key which is no setting: the hint that names the nearest right one.
pub fn suggestion(table: &Map<String, Value>) -> Option<String> {
    let keys: Vec<_> = keys().collect();
    let is_known = |key: &str| {
        keys.iter().any(|known| {
            format!("{key}.").starts_with(&format!("{known}."))
                || known.starts_with(&format!("{key}."))
        })
    };
    let mut given = leaves("", Value::Object(table.clone())).into_iter();
    let (wrong, _) = given.find(|(key, _)| !is_known(key))?;
    Some(format!(
        "`{wrong}` is not a setting; did you mean `{}`?",
        nearest(&wrong)
    ))
}
