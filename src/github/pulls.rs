//! Pull requests and their reviews.

use http::{Method, StatusCode};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::checks::{Check, Checked};
use super::graphql::Shape;
use super::{Comment, GitHub, Written, text};
use crate::error::{Context, Result};

pub(super) const PULL: Shape = Shape {
    field: "pullRequest",
    fragment: "Pull",
    paged: &[("/statusCheckRollup/contexts", "PullChecks")],
};

const DISCUSSION: Shape = Shape {
    field: "pullRequest",
    fragment: "Discussion",
    paged: &[("/comments", "PullComments"), ("/reviews", "PullReviews")],
};

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pull {
    id: String,
    pub number: u64,
    pub title: String,
    pub state: PullState,
    pub is_draft: bool,
    #[serde(rename = "headRefOid")]
    pub head: String,
    #[serde(rename = "baseRefName")]
    pub base: String,
    #[serde(rename = "mergeStateStatus")]
    pub merge_state: MergeState,
    pub is_in_merge_queue: bool,
    pub is_merge_queue_enabled: bool,
    mergeable: String,
    review_decision: Option<String>,
    updated_at: Timestamp,
    reviews: Value,
    comments: Value,
    #[serde(flatten)]
    checked: Checked,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum PullState {
    Open,
    Closed,
    Merged,
}

/// Whether the base branch's rules allow the merge. Ralph must look, because GitHub lets an
/// administrator's token merge against them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum MergeState {
    #[serde(alias = "HAS_HOOKS", alias = "UNSTABLE")]
    Clean,
    Behind,
    #[serde(alias = "DRAFT", alias = "DIRTY")]
    Blocked,
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Discussion {
    pub body: String,
    pub comments: Vec<Comment>,
    pub reviews: Vec<Review>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Review {
    pub state: Verdict,
    pub notes: Vec<Note>,
    #[serde(flatten)]
    pub text: Written,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    Approved,
    ChangesRequested,
    Commented,
    /// Dismissed, or a draft.
    #[serde(other)]
    Void,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Note {
    pub path: String,
    pub line: Option<u64>,
    pub body: String,
}

pub struct NewPull<'a> {
    pub title: &'a str,
    pub body: &'a str,
    pub branch: &'a str,
    pub base: &'a str,
    pub draft: bool,
}

#[derive(Deserialize)]
struct Numbered {
    number: u64,
}

impl Pull {
    /// The checks of its head commit.
    pub fn checks(&self) -> &[Check] {
        self.checked.checks()
    }

    /// `None` while GitHub is working it out.
    pub fn conflicts(&self) -> Option<bool> {
        (self.mergeable != "UNKNOWN").then(|| self.mergeable == "CONFLICTING")
    }

    pub fn awaits_review(&self) -> bool {
        self.review_decision
            .as_ref()
            .is_some_and(|decision| decision != "APPROVED")
    }

    /// Differs once its [`Discussion`] has changed.
    pub fn fingerprint(&self) -> String {
        format!("{} {} {}", self.updated_at, self.reviews, self.comments)
    }
}

impl GitHub {
    pub async fn discussion(&self, number: u64) -> Result<Discussion> {
        let mut found = self.items(&DISCUSSION, &[number]).await?;
        Ok(found.pop().unwrap_or_default())
    }

    /// The newest pull request from `branch`.
    pub async fn find_pull(&self, branch: &str, include_closed: bool) -> Result<Option<u64>> {
        let state = if include_closed { "all" } else { "open" };
        let head = format!("{}:{branch}", self.site.owner);
        let url = self.url(&["pulls"], &[("head", &head), ("state", state)]);
        let found: Vec<Numbered> = self.get(url, None).await?.read()?;
        Ok(found.first().map(|pull| pull.number))
    }

    pub async fn open_pull(&self, pull: &NewPull<'_>) -> Result<u64> {
        let body = json!({
            "title": text::fit_line(pull.title, 250),
            "body": text::fit_body(pull.body),
            "head": pull.branch,
            "base": pull.base,
            "draft": pull.draft,
        });
        let opened = self.write(Method::POST, &["pulls"], Some(&body)).await;
        match opened.and_then(|reply| reply.read::<Numbered>()) {
            Ok(opened) => Ok(opened.number),
            // The pull request may exist anyway: the reply was lost, or an earlier run opened it.
            Err(error) => (self.find_pull(pull.branch, false).await?)
                .ok_or_else(|| error.context("cannot open a pull request")),
        }
    }

    pub async fn describe_pull(&self, number: u64, body: &str) -> Result<()> {
        let body = json!({ "body": text::fit_body(body) });
        let path = ["pulls", &number.to_string()];
        let edited = self.submit(Method::PATCH, &path, body).await;
        edited.context(|| format!("cannot update #{number}"))
    }

    /// Merges only the head that `pull` shows, and does nothing if that has moved.
    pub async fn merge(&self, pull: &Pull, method: &str, title: &str, message: &str) -> Result<()> {
        let body = json!({ "sha": pull.head, "merge_method": method, "commit_title": title, "commit_message": message });
        let path = ["pulls", &pull.number.to_string(), "merge"];
        match self.write(Method::PUT, &path, Some(&body)).await? {
            reply if reply.status == StatusCode::CONFLICT => Ok(()),
            reply => reply.accept().map(drop),
        }
    }

    pub async fn enqueue(&self, pull: &Pull) -> Result<()> {
        let query = "mutation Enqueue($input: EnqueuePullRequestInput!) { enqueuePullRequest(input: $input) { clientMutationId } }";
        let input = json!({ "input": { "pullRequestId": pull.id, "expectedHeadOid": pull.head } });
        self.graphql(query, input).await.map(drop)
    }
}
