//! Sorting OpenCode's errors by what can be done about them.

use jiff::{SignedDuration, Timestamp};
use reqwest::StatusCode;
use serde_json::Value;

use super::wire::{Message, Problem};
use crate::engine::{Failure, FailureKind, is_out_of_quota};
use crate::error::Error;
use crate::sys::text;

/// A retry further off than this is not waited for: the caller has better uses for the time.
const LONGEST_RETRY_WAIT: SignedDuration = SignedDuration::from_secs(60);
const MAX_MESSAGE_BYTES: usize = 1000;

impl Problem {
    pub fn text(&self) -> String {
        let issues = self.data["issues"].as_array().into_iter().flatten();
        let issues = issues.filter_map(|issue| issue["message"].as_str());
        let said = [&self.data["path"], &self.data["message"]].map(Value::as_str);
        let said = said.into_iter().flatten().chain(self.message.as_deref());
        let text = said.chain(issues).collect::<Vec<_>>().join(": ");
        let text = if text.is_empty() { &self.name } else { &text };
        text::abridge(&text::one_line(text), MAX_MESSAGE_BYTES)
    }
}

pub fn of_problem(problem: &Problem) -> Failure {
    use FailureKind::*;
    let text = problem.text();
    let error = Error::new(&text);
    let (kind, error) = match problem.name.as_str() {
        "APIError" => return of_provider(problem),
        "ProviderAuthError" => (Setup, refused_key(error)),
        "MessageAbortedError" => (Outage, interrupted()),
        "ContextOverflowError" | "MessageOutputLengthError" | "ContentFilterError" => {
            (Rejected, error.context("the model could not finish"))
        }
        name if name.starts_with("Config") => {
            let error = error.context("OpenCode cannot load its configuration");
            (Setup, error.hint("correct that file; a server that has read it needs a restart (`squad-oc server stop`)"))
        }
        _ if text.contains("Agent not found") => (UnknownAgent, error),
        _ if text.contains("Model not found") => {
            let hint = "`opencode models` lists the ones you can use";
            (UnknownModel, error.hint(hint))
        }
        _ if text.to_lowercase().contains("no providers") => (Setup, refused_key(error)),
        _ if is_out_of_quota(&text) => return limited(&text, None),
        _ if text.contains("timed out") => (Outage, error.context("the provider failed")),
        _ => (Rejected, error.context("OpenCode gave up")),
    };
    Failure::new(kind, error)
}

fn of_provider(problem: &Problem) -> Failure {
    let text = problem.text();
    let body = problem.data["responseBody"].as_str().unwrap_or_default();
    let status = problem.data["statusCode"].as_u64();
    let failed = |kind, what: &str| {
        let status = status.map(|status| format!(" (HTTP {status})"));
        let what = format!("the provider {what}{}", status.unwrap_or_default());
        Failure::new(kind, Error::new(&text).context(what))
    };
    if matches!(status, Some(402 | 429)) || is_out_of_quota(&text) || is_out_of_quota(body) {
        let wait = problem.data["responseHeaders"]["retry-after"].as_str();
        let wait = wait.and_then(|seconds| seconds.parse().ok());
        let wait = wait.map(SignedDuration::from_secs);
        let until = wait.and_then(|wait| Timestamp::now().checked_add(wait).ok());
        return limited(&text, until);
    }
    match status {
        Some(401 | 403) => Failure::new(FailureKind::Setup, refused_key(Error::new(&text))),
        Some(404) => failed(FailureKind::UnknownModel, "does not know this model"),
        None | Some(408 | 500..) => failed(FailureKind::Outage, "failed"),
        Some(_) => failed(FailureKind::Rejected, "refused the prompt"),
    }
}

/// The failure that a scheduled retry amounts to, unless it is worth waiting for.
pub fn of_retry(cause: &str, at: Timestamp, now: Timestamp) -> Option<Failure> {
    if at.duration_since(now) > LONGEST_RETRY_WAIT {
        Some(limited(cause, Some(at)))
    } else {
        is_out_of_quota(cause).then(|| limited(cause, None))
    }
}

/// A turn has succeeded only if the model chose to stop. Much else ends one with no error.
pub fn of_last_message(message: &Message) -> Option<Failure> {
    if let Some(problem) = &message.error {
        return Some(of_problem(problem));
    }
    let reason = match message.finish.as_deref() {
        Some("stop") => return None,
        None => return Some(Failure::new(FailureKind::Outage, interrupted())),
        Some("length") => "its reply reached the model's output limit".into(),
        Some("tool-calls") => "a tool call was refused".into(),
        Some(other) => format!("the provider's reason is `{other}`"),
    };
    let error = Error::new(reason).context("the agent stopped before it had finished");
    Some(Failure::new(FailureKind::Rejected, error))
}

pub fn of_request(status: StatusCode, body: &[u8]) -> Failure {
    let problem: Problem = serde_json::from_slice(body).unwrap_or_default();
    if problem.name.starts_with("Config") {
        return of_problem(&problem);
    }
    let kind = if status.is_server_error() {
        FailureKind::Outage
    } else {
        FailureKind::Rejected
    };
    let message = format!("OpenCode answered HTTP {status} {}", problem.text());
    Failure::new(kind, Error::new(message.trim_end()))
}

pub fn too_large(bytes: usize) -> Failure {
    let message = format!("the reply is larger than {} MiB", bytes >> 20);
    Failure::new(FailureKind::Rejected, Error::new(message))
}

fn limited(cause: &str, until: Option<Timestamp>) -> Failure {
    let lifts = until.map(|until| format!(", until {until:.0}"));
    let message = "the provider's rate or usage limit is reached".to_owned();
    let error = Error::new(text::abridge(cause, MAX_MESSAGE_BYTES));
    let error = error.context(message + &lifts.unwrap_or_default());
    Failure::new(FailureKind::Limited { until }, error)
}

fn refused_key(error: Error) -> Error {
    let error = error.context("the provider does not accept your credentials");
    error.hint("sign in with `opencode auth login`, or correct the API key")
}

fn interrupted() -> Error {
    Error::new("the conversation was aborted on the server")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use FailureKind::*;

    #[test]
    fn a_providers_refusal_is_sorted_by_its_remedy() {
        let cases = [
            (json!(400), "bad tool schema", Rejected),
            (
                json!(400),
                "Your credit balance is too low",
                Limited { until: None },
            ),
            (json!(401), "bad key", Setup),
            (json!(402), "pay first", Limited { until: None }),
            (
                json!(403),
                "Monthly usage limit reached",
                Limited { until: None },
            ),
            (json!(404), "no such model", UnknownModel),
            (json!(429), "slow down", Limited { until: None }),
            (json!(529), "overloaded", Outage),
            (Value::Null, "connection refused", Outage),
        ];
        for (status, message, kind) in cases {
            let data = json!({"statusCode": status, "message": message});
            let problem = serde_json::from_value(json!({"name": "APIError", "data": data}));
            let failure = of_problem(&problem.unwrap());
            assert_eq!(failure.kind, kind, "{status} {message}");
            assert!(failure.error.to_string().contains(message));
        }
    }

    #[test]
    fn only_a_near_retry_that_can_help_is_waited_for() {
        let now = Timestamp::UNIX_EPOCH;
        let [near, far] = [35, 3600].map(|seconds| now + SignedDuration::from_secs(seconds));
        let kind = |cause, at| of_retry(cause, at, now).map(|failure| failure.kind);
        assert_eq!(kind("Too Many Requests", near), None);
        assert_eq!(kind("slow down", far), Some(Limited { until: Some(far) }));
        let spent = "You exceeded your current quota";
        assert_eq!(kind(spent, near), Some(Limited { until: None }));
    }
}
