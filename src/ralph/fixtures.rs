//! Issues for unit tests, built from what people did to them.

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::options::Options;
use super::trust::{Trust, TrustedInput};
use crate::github::{Discussion, Issue};

pub const MAINTAINER: &str = "maintainer";
pub const OUTSIDER: &str = "outsider";

/// Each starts with the login of whoever does it.
#[derive(Debug, Clone, Copy)]
pub enum Act {
    Label(&'static str, &'static str),
    Comment(&'static str),
    EditComment(&'static str),
    EditIssue(&'static str),
    Rename(&'static str),
}

pub fn parse<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn actor(login: &str) -> Value {
    let bot = login.strip_suffix("[bot]");
    json!({"kind": bot.map_or("User", |_| "Bot"), "login": bot.unwrap_or(login)})
}

/// The fields that an issue, a comment and a review share, and `more`.
pub fn written(by: &str, at: Timestamp, mut more: Value) -> Value {
    let shared = json!({"node": at, "body": "Text", "author": actor(by), "createdAt": at, "viewerDidAuthor": false});
    more.as_object_mut()
        .unwrap()
        .extend(parse::<serde_json::Map<_, _>>(shared));
    more
}

/// Issue 1, after `acts` that are a second apart.
pub fn issue(author: &str, acts: &[Act]) -> Issue {
    let empty = json!({"number": 1, "title": "Title", "state": "OPEN", "labels": [], "comments": [], "events": [], "linked": []});
    let mut issue: Issue = parse(written(author, Timestamp::UNIX_EPOCH, empty));
    for (second, act) in (1..).zip(acts) {
        let at = Timestamp::from_second(second).unwrap();
        let event = |by, label| parse(json!({"createdAt": at, "actor": actor(by), "label": label}));
        match *act {
            Act::Label(by, name) => {
                issue.labels.retain(|label| label.name != name);
                issue.labels.push(parse(json!({"name": name})));
                issue.events.push(event(by, json!({"name": name})));
            }
            Act::Rename(by) => issue.events.push(event(by, Value::Null)),
            Act::Comment(by) => issue
                .comments
                .push(parse(written(by, at, json!({"id": "1"})))),
            Act::EditComment(by) | Act::EditIssue(by) => {
                let text = match act {
                    Act::EditComment(_) => &mut issue.comments[0].text,
                    _ => &mut issue.text,
                };
                text.editor = parse(actor(by));
                text.last_edited_at = Some(at);
            }
        }
    }
    issue
}

/// With write access for `MAINTAINER` alone, and `helper` as a trusted bot.
pub fn trusted(issue: &Issue, discussion: Option<&Discussion>) -> TrustedInput {
    let trust = Trust {
        writers: &[(MAINTAINER.into(), true), (OUTSIDER.into(), false)].into(),
        bots: &["helper".into()],
    };
    let options = Options {
        retry_label: "retry".into(),
        ..Options::default()
    };
    TrustedInput::read(issue, discussion, &[], &trust, &options)
}
