//! The repository itself: its settings, its default branch, its rules and its owner's boards.

use std::collections::BTreeMap;

use http::StatusCode;
use serde::Deserialize;
use serde_json::Value;

use super::checks::Checked;
use super::graphql::read;
use super::issues::{Account, Reference};
use super::pulls::PULL;
use super::{Check, GitHub, Pull};
use crate::error::{Context, Error, Result};

/// The repository, its default branch and some of its pull requests: all that can change without
/// changing the list of issues. One request reads it.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RepoState {
    /// Whose token it is.
    pub viewer: String,
    pub name_with_owner: String,
    pub is_private: bool,
    #[serde(rename = "defaultBranchRef")]
    pub base: Base,
    #[serde(skip)]
    pub pulls: Vec<Pull>,
    /// `None` for an app.
    viewer_permission: Option<String>,
    squash_merge_allowed: bool,
    merge_commit_allowed: bool,
    rebase_merge_allowed: bool,
    pull_request_templates: Option<Vec<Template>>,
    last_merged: Vec<Checked>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Base {
    pub name: String,
    target: Tip,
}

#[derive(Debug, Clone, Deserialize)]
struct Tip {
    oid: String,
    #[serde(flatten)]
    checked: Checked,
}

#[derive(Debug, Clone, Deserialize)]
struct Template {
    body: Option<String>,
}

impl Base {
    pub fn commit(&self) -> &str {
        &self.target.oid
    }

    pub fn checks(&self) -> &[Check] {
        self.target.checked.checks()
    }
}

impl RepoState {
    pub fn pull(&self, number: u64) -> Option<&Pull> {
        self.pulls.iter().find(|pull| pull.number == number)
    }

    pub fn is_read_only(&self) -> bool {
        matches!(self.viewer_permission.as_deref(), Some("READ" | "TRIAGE"))
    }

    pub fn template(&self) -> Option<&str> {
        let first = self.pull_request_templates.as_ref()?.first()?;
        first.body.as_deref()
    }

    pub fn checks_of_last_merged(&self) -> &[Check] {
        self.last_merged.first().map_or(&[], Checked::checks)
    }
}

impl GitHub {
    pub async fn repo_state(&self, pulls: &[u64]) -> Result<RepoState> {
        let selection = format!("...Repository {}", PULL.select(pulls));
        let mut repository = self.query("RepoState", &selection, &Value::Null).await?;
        if repository["defaultBranchRef"].is_null() {
            return Err(
                Error::new(format!("{} has no commits", self.name())).hint("push a first commit")
            );
        }
        let pointer = "/defaultBranchRef/target/statusCheckRollup/contexts";
        if let Some(checks) = repository.pointer_mut(pointer) {
            self.read_on(checks, "...BaseChecks", pointer).await?;
        }
        let pulls = self.take_items(&mut repository, &PULL, pulls).await?;
        Ok(RepoState {
            pulls,
            ..read(repository)?
        })
    }

    /// The rules that rulesets give `branch`, as GitHub words them.
    async fn rules(&self, branch: &str) -> Result<Vec<Value>> {
        let url = self.url(&["rules", "branches", branch], &[("per_page", "100")]);
        match self.get(url, None).await? {
            // The repository's plan or host has no rulesets.
            reply if matches!(reply.status, StatusCode::FORBIDDEN | StatusCode::NOT_FOUND) => {
                Ok(Vec::new())
            }
            reply => reply.read(),
        }
    }

    /// The first of squash, merge and rebase that the repository and its rules allow.
    pub async fn merge_method(&self, repo: &RepoState) -> Result<Option<&'static str>> {
        let rules = self.rules(&repo.base.name).await?;
        let allowed = |method: &str| {
            let mut lists = rules
                .iter()
                .filter_map(|rule| rule["parameters"]["allowed_merge_methods"].as_array());
            lists.all(|list| list.iter().any(|listed| listed == method))
        };
        let linear = rules
            .iter()
            .any(|rule| rule["type"] == "required_linear_history");
        let methods = [
            ("squash", repo.squash_merge_allowed),
            ("merge", repo.merge_commit_allowed && !linear),
            ("rebase", repo.rebase_merge_allowed),
        ];
        let mut usable = methods.into_iter().filter(|(_, is_on)| *is_on);
        Ok(usable.find_map(|(method, _)| allowed(method).then_some(method)))
    }

    pub async fn required_approvals(&self, branch: &str) -> Result<usize> {
        let selection = "defaultBranchRef { refUpdateRule { requiredApprovingReviewCount } }";
        let repository = self.query("Protection", selection, &Value::Null).await?;
        let protected =
            &repository["defaultBranchRef"]["refUpdateRule"]["requiredApprovingReviewCount"];
        let rules = self.rules(branch).await?;
        let ruled = rules
            .iter()
            .map(|rule| &rule["parameters"]["required_approving_review_count"]);
        let most = ruled.chain([protected]).filter_map(Value::as_u64).max();
        Ok(usize::try_from(most.unwrap_or(0))?)
    }

    /// `None` for a token that has permissions instead: a fine-grained one, or an app's.
    pub async fn scopes(&self) -> Result<Option<Vec<String>>> {
        let url = self.url(&["issues"], &[("per_page", "1")]);
        let reply = self.get(url, None).await?;
        let list = |scopes: &str| {
            let names = scopes.split([',', ' ']).filter(|name| !name.is_empty());
            names.map(String::from).collect()
        };
        let scopes = reply.header("x-oauth-scopes").map(list);
        reply.accept().map(|_| scopes)
    }

    pub async fn writers(&self) -> Result<Vec<String>> {
        let accounts: Vec<Account> = self
            .list(&["collaborators"], &[("permission", "push")])
            .await?;
        Ok(accounts.into_iter().map(|account| account.login).collect())
    }

    /// This repository's issues on its owner's board `project`, each with its column.
    pub async fn board(&self, project: u32) -> Result<BTreeMap<u64, String>> {
        let card = "isArchived content { ... on Issue { number repository { nameWithOwner } } } \
            status: fieldValueByName(name: \"Status\") { ... on ProjectV2ItemFieldSingleSelectValue { name } }";
        let items = format!(
            "items(first: 100, after: $after) {{ pageInfo {{ hasNextPage endCursor }} nodes {{ {card} }} }}"
        );
        let selection = format!(
            "nameWithOwner owner {{ ... on ProjectV2Owner {{ projectV2(number: {project}) {{ {items} }} }} }}"
        );
        let mut repository = self
            .query("Board", &selection, &Value::Null)
            .await
            .context(|| format!("cannot read project {project}"))?;
        let (name, pointer) = (repository["nameWithOwner"].take(), "/owner/projectV2/items");
        let cards = repository.pointer_mut(pointer).ok_or_else(|| {
            Error::new(format!("{} has no project {project}", self.site.owner))
                .hint("the number is at the end of the project's URL")
        })?;
        self.read_on(cards, &selection, pointer).await?;
        let cards: Vec<Value> = read(cards.take())?;
        let ours = |card: &Value| {
            let issue = Reference::deserialize(&card["content"]).ok()?;
            let column = card["status"]["name"].as_str().unwrap_or_default();
            let is_shown = card["isArchived"] == false && issue.is_in(name.as_str()?);
            is_shown.then(|| (issue.number, column.to_owned()))
        };
        Ok(cards.iter().filter_map(ours).collect())
    }
}
