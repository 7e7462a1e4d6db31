//! One step: as it is written, and what that means.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::command::{Command, Line};
use super::template::{Template, Values};
use crate::error::{Error, Result};
use crate::settings::Tier;
use crate::sys::{ids, secrets, text};

#[derive(Debug, PartialEq)]
pub struct Step {
    pub id: String,
    pub action: Action,
    pub destructive: bool,
    pub checkpoint: bool,
    /// The topic under which its output is saved in `comms/`.
    pub notes: Option<String>,
    /// Shows whether the step has been edited since it finished. Ignores layout and comments.
    pub digest: String,
}

#[derive(Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    Command(Command),
    Prompt {
        request: MemberRequest,
        is_plan: bool,
    },
    Task {
        request: MemberRequest,
        merge: bool,
    },
}

/// What a member is asked.
#[derive(Debug, PartialEq)]
pub struct MemberRequest {
    pub text: Template,
    pub member: Template,
    pub tier: Option<Tier>,
    pub checks: Vec<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a step, such as {\"command\": \"make\"}"
)]
pub struct WrittenStep {
    #[serde(alias = "name")]
    pub id: Option<String>,
    command: Option<Value>,
    prompt: Option<String>,
    task: Option<String>,
    input: Option<String>,
    body: Option<String>,
    member: Option<String>,
    tier: Option<Tier>,
    checks: Option<Vec<String>>,
    plan: Option<bool>,
    merge: Option<bool>,
    notes: Option<String>,
    destructive: Option<bool>,
    checkpoint: Option<bool>,
}

/// A fraction is refused, since the version 1.10 would turn into 1.1.
pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        value if value.is_i64() || value.is_boolean() => Some(value.to_string()),
        _ => None,
    }
}

impl WrittenStep {
    pub fn read(self, id: String) -> Result<Step> {
        if id.trim().is_empty() {
            return Err(Error::new("`id` is empty"));
        }
        let is_topic = |it: &str| !it.is_empty() && text::slug(it, 60) == it;
        if !self.notes.as_deref().is_none_or(is_topic) {
            return Err(Error::new(
                "`notes` must be a topic such as `design-review`",
            ));
        }
        let action = self.action()?;
        let looks_destructive = matches!(&action, Action::Command(it) if it.looks_destructive());
        Ok(Step {
            digest: ids::digest(serde_json::to_vec(&self)?, 16),
            id,
            action,
            destructive: self.destructive.unwrap_or(looks_destructive),
            checkpoint: self.checkpoint.unwrap_or_default(),
            notes: self.notes,
        })
    }

    fn action(&self) -> Result<Action> {
        let action = match (&self.command, &self.prompt, &self.task) {
            (Some(line), None, None) => {
                let input = Template::parse(self.input.as_deref().unwrap_or_default());
                Action::Command(Command::new(line_of(line)?, input)?)
            }
            (None, Some(text), None) => {
                let (request, is_plan) = (self.request(text)?, self.plan.unwrap_or_default());
                Action::Prompt { request, is_plan }
            }
            (None, None, Some(title)) => {
                let (request, merge) = (self.request(title)?, self.merge.unwrap_or_default());
                Action::Task { request, merge }
            }
            _ => {
                return Err(Error::new(
                    "it must have exactly one of `command`, `prompt` and `task`",
                ));
            }
        };
        let keys = [
            ("input", self.input.is_some(), "command"),
            ("member", self.member.is_some(), "prompt or task"),
            ("tier", self.tier.is_some(), "prompt or task"),
            ("plan", self.plan.is_some(), "prompt"),
            ("body", self.body.is_some(), "task"),
            ("checks", self.checks.is_some(), "task"),
            ("merge", self.merge.is_some(), "task"),
        ];
        let kind: &str = (&action).into();
        for (key, is_given, kinds) in keys {
            if is_given && !kinds.contains(kind) {
                let message = format!("`{key}` is for a {kinds}, not a {kind}");
                return Err(Error::new(message));
            }
        }
        Ok(action)
    }

    fn request(&self, text: &str) -> Result<MemberRequest> {
        let checks = self.checks.clone().unwrap_or_default();
        if text.trim().is_empty() || checks.iter().any(|check| check.trim().is_empty()) {
            return Err(Error::new("its text, or one of its checks, is empty"));
        }
        let has_value = |check: &String| Template::parse(check).names().next().is_some();
        if checks.iter().any(has_value) {
            return Err(Error::new("a value in `checks` would be run as code"));
        }
        let text = [Some(text), self.body.as_deref()].into_iter().flatten();
        Ok(MemberRequest {
            text: Template::parse(&text.collect::<Vec<_>>().join("\n\n")),
            member: Template::parse(self.member.as_deref().unwrap_or_default()),
            tier: self.tier,
            checks,
        })
    }
}

fn line_of(value: &Value) -> Result<Line> {
    let word = |word| Some(Template::parse(&scalar(word)?));
    let is_text = |value: &Value| value.as_str().is_some_and(|text| !text.trim().is_empty());
    let line = match value {
        Value::Array(words) if words.first().is_some_and(is_text) => {
            let words: Option<_> = words.iter().map(word).collect();
            words.map(Line::List)
        }
        script if is_text(script) => word(script).map(Line::Script),
        _ => None,
    };
    line.ok_or_else(|| Error::new("`command` must be a shell line, or a list of strings"))
}

impl Step {
    pub fn request(&self) -> Option<&MemberRequest> {
        match &self.action {
            Action::Command(_) => None,
            Action::Prompt { request, .. } | Action::Task { request, .. } => Some(request),
        }
    }

    /// The variables and earlier steps whose values it uses.
    pub fn names(&self) -> Vec<&str> {
        match &self.action {
            Action::Command(command) => command.names().collect(),
            Action::Prompt { request, .. } | Action::Task { request, .. } => {
                request.text.names().chain(request.member.names()).collect()
            }
        }
    }

    /// What it does, for a person to read.
    pub fn describe(&self, values: &Values) -> String {
        secrets::scrub(&match &self.action {
            Action::Command(command) => command.show(values),
            Action::Prompt { request, .. } | Action::Task { request, .. } => {
                let checks = request.checks.iter().map(|it| format!("\nCheck: {it}"));
                request.text.fill(values) + &checks.collect::<String>()
            }
        })
    }
}
