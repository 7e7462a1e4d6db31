//! What a reply means: a result, a refusal, a redirect or a rate limit.

use std::time::Duration;

use http::{HeaderMap, StatusCode};
use jiff::Timestamp;
use octocrab::{FromResponse, OctoBody, Page};
use reqwest::Url;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Context, Error, Result};
use crate::sys::{secrets, text};

pub const UNEXPECTED_SHAPE: &str = "GitHub's reply has an unexpected shape";

pub(super) struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn redirect(&self, from: &Url) -> Option<Url> {
        let target = from.join(self.header("location")?).ok();
        target.filter(|_| self.status.is_redirection())
    }

    /// How long to wait, if this is a rate limit.
    pub fn limit(&self) -> Option<Duration> {
        let number = |name| self.header(name)?.parse::<i64>().ok();
        let spent = number("x-ratelimit-remaining") == Some(0);
        let says_so = || self.message().to_lowercase().contains("rate limit");
        let limited = match self.status {
            StatusCode::TOO_MANY_REQUESTS => true,
            StatusCode::FORBIDDEN => spent || number("retry-after").is_some() || says_so(),
            _ => self.body["data"].is_null() && self.body["errors"].is_array() && says_so(),
        };
        let reset = number("x-ratelimit-reset").filter(|_| spent);
        let reset = reset.map(|reset| reset.saturating_sub(Timestamp::now().as_second()));
        let seconds = number("retry-after").or(reset).unwrap_or(60).clamp(1, 3600);
        limited.then(|| Duration::from_secs(seconds.unsigned_abs()))
    }

    pub fn message(&self) -> String {
        let errors = self.body["errors"].as_array().into_iter().flatten();
        let said = std::iter::once(&self.body)
            .chain(errors)
            .filter_map(|part| part["message"].as_str().or(part.as_str()));
        text::abridge(&secrets::scrub(&said.collect::<Vec<_>>().join(": ")), 1000)
    }

    pub fn accept(self) -> Result<Value> {
        if self.status.is_success() {
            return Ok(self.body);
        }
        let error = Error::new(format!(
            "GitHub answered {}: {}",
            self.status,
            self.message()
        ));
        let hint = match self.status {
            StatusCode::UNAUTHORIZED => "set GH_TOKEN to a valid token, or run `gh auth login`",
            StatusCode::FORBIDDEN => "give the token the permissions listed in docs/ralph.md",
            StatusCode::NOT_FOUND => "check the repository's name, and that the token may see it",
            _ => return Err(error),
        };
        Err(error.hint(hint))
    }

    pub fn read<T: DeserializeOwned>(self) -> Result<T> {
        serde_json::from_value(self.accept()?).context(|| UNEXPECTED_SHAPE)
    }

    /// One page of a list, with the link to the next.
    pub async fn read_page<T: DeserializeOwned>(mut self) -> Result<Page<T>> {
        let headers = std::mem::take(&mut self.headers);
        let mut response = http::Response::new(OctoBody::from(self.accept()?.to_string()));
        *response.headers_mut() = headers;
        let page = Page::from_response(response).await;
        page.map_err(cause_of).context(|| UNEXPECTED_SHAPE)
    }
}

/// Each layer of an octocrab error repeats the one below it, so only the innermost is kept.
pub fn cause_of(error: octocrab::Error) -> Error {
    let mut error = Error::from(error);
    Error::new(error.causes.pop().unwrap_or(error.message))
}
