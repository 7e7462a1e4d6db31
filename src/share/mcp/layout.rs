//! The two layouts of servers in OpenCode's config: version 1 wrote `mcp.NAME`, and version 2
//! writes `mcp.servers.NAME`, with other keys. Both versions read both, even in one file.

use serde_json::{Map, Value, json};

pub const NESTED: &str = "servers";
/// Keys of `mcp` that version 2 has for itself, unless they hold a server.
const RESERVED: [&str; 2] = [NESTED, "timeout"];
/// Each key of `oauth` in the flat layout, and in the nested one.
const OAUTH_KEYS: [(&str, &str); 4] = [
    ("clientId", "client_id"),
    ("clientSecret", "client_secret"),
    ("callbackPort", "callback_port"),
    ("redirectUri", "redirect_uri"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Flat,
    Nested,
}

fn is_setting(key: &str, value: &Value) -> bool {
    let is_server = ["type", "command", "url"]
        .iter()
        .any(|key| value.get(key).is_some_and(|field| !field.is_object()));
    RESERVED.contains(&key) && !is_server
}

/// The servers of a section in either layout. A nested one comes later, and so wins.
pub fn servers(section: &Map<String, Value>) -> impl Iterator<Item = (&String, &Value)> {
    let flat = section.iter().filter(|(key, it)| !is_setting(key, it));
    let nested = section.get(NESTED).filter(|it| is_setting(NESTED, it));
    flat.chain(nested.and_then(Value::as_object).into_iter().flatten())
}

impl Layout {
    /// Where `name` belongs in the config's `mcp`: wherever it is, since the versions disagree on
    /// which of two wins, or else in the layout that the file uses.
    pub fn of(name: &str, mcp: &Value) -> Vec<Self> {
        let holds_setting = |key: &str| mcp.get(key).is_some_and(|value| is_setting(key, value));
        let is_flat = mcp.get(name).is_some() && !holds_setting(name);
        let is_nested = holds_setting(NESTED) && mcp[NESTED].get(name).is_some();
        match (is_flat, is_nested) {
            (true, true) => vec![Self::Flat, Self::Nested],
            (false, _) if holds_setting(NESTED) || holds_setting(name) => vec![Self::Nested],
            _ => vec![Self::Flat],
        }
    }

    pub fn find<'a>(self, name: &str, mcp: &'a Value) -> &'a Value {
        match self {
            Self::Flat => &mcp[name],
            Self::Nested => &mcp[NESTED][name],
        }
    }

    /// A flat `server`, as this layout spells it.
    pub fn spell(self, server: &Value) -> Value {
        let Some(fields) = server.as_object().filter(|_| self == Self::Nested) else {
            return server.clone();
        };
        let spelled = fields.iter().filter_map(|(key, value)| match key.as_str() {
            "enabled" => (value == false).then(|| ("disabled", true.into())),
            // Version 1 ignores a timeout that also has `startup`.
            "timeout" => Some(("timeout", json!({ "catalog": value, "execution": value }))),
            "oauth" => Some((key.as_str(), renamed(value, OAUTH_KEYS))),
            key => Some((key, value.clone())),
        });
        spelled.collect()
    }
}

/// The `oauth` of either layout, as the flat one spells it.
pub fn flat_oauth(oauth: &Value) -> Value {
    renamed(oauth, OAUTH_KEYS.map(|(flat, nested)| (nested, flat)))
}

fn renamed(value: &Value, names: [(&str, &str); 4]) -> Value {
    let Some(fields) = value.as_object() else {
        return value.clone();
    };
    let fields = fields.iter().map(|(key, value)| {
        let new = names.iter().find(|(old, _)| old == key);
        (new.map_or(key.as_str(), |(_, new)| new), value.clone())
    });
    fields.collect()
}
