//! Whether Ralph could do its job with the token at hand. Only reads.

use super::{Level, Report};
use crate::error::{Error, Result};
use crate::github::GitHub;
use crate::ralph;
use crate::workspace::Workspace;

const NAME: &str = "github";

/// Local tasks need no GitHub, so nothing here is a failure.
pub async fn examine(workspace: &Workspace) -> Report {
    let mut report = Report::default();
    match ralph::connect(workspace).await {
        Ok(github) => {
            if let Err(error) = try_token(&mut report, &github).await {
                report.add(Level::Warn, NAME, error);
            }
        }
        Err(error) => {
            let has_origin = matches!(workspace.repository.origin_url().await, Ok(Some(_)));
            let level = if has_origin { Level::Warn } else { Level::Note };
            report.add(level, NAME, error.context("`watch` cannot work"));
        }
    }
    report
}

async fn try_token(report: &mut Report, github: &GitHub) -> Result<()> {
    let repo = github.repo_state(&[]).await?;
    let (viewer, name) = (&repo.viewer, &repo.name_with_owner);
    if repo.is_read_only() {
        return Err(Error::new(format!("{viewer} cannot write to {name}"))
            .hint("use the token of an account that can"));
    }
    report.add(Level::Ok, NAME, format!("{name}, as {viewer}"));
    let (level, detail) = judge_scopes(github.scopes().await?, repo.is_private);
    report.add(level, "token scopes", detail);
    if let Some(obstacle) = ralph::missing_reviewers(github, &repo).await? {
        report.add(Level::Warn, NAME, obstacle);
    }
    Ok(())
}

fn judge_scopes(scopes: Option<Vec<String>>, is_private: bool) -> (Level, String) {
    let Some(scopes) = scopes else {
        let needs = "it needs write access to contents, issues, pull requests and actions";
        let detail = format!("GitHub lists none for a fine-grained or app token; {needs}");
        return (Level::Note, detail);
    };
    let has = |wanted: &str| scopes.iter().any(|scope| scope == wanted);
    let add = |scope| format!("add it to the token, or run `gh auth refresh --scopes {scope}`");
    if !has("repo") && (is_private || !has("public_repo")) {
        let detail = "`repo` is missing, so Ralph cannot comment or open pull requests";
        (Level::Warn, format!("{detail}; {}", add("repo")))
    } else if !has("workflow") {
        let detail =
            "without `workflow`, a change to .github/workflows cannot be pushed with this token";
        (Level::Note, format!("{detail}; {}", add("workflow")))
    } else {
        (Level::Ok, scopes.join(", "))
    }
}
