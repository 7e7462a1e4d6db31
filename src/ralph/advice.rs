//! Warnings at the start, while the user is still there to read them.

use super::notify::Notice;
use super::queue::Queue;
use crate::error::Result;
use crate::github::{GitHub, RepoState};
use crate::sys::text;

pub async fn give(queue: &Queue<'_>) {
    let Queue {
        watcher, polled, ..
    } = queue;
    let (scope, log) = (&watcher.options.scope, watcher.log);
    let warn = |text: &str| log.announce(Notice::Warning, None, &format!("warning: {text}"));
    for number in &scope.issues {
        if polled.states.contains_key(number) {
            continue;
        }
        let cause = if polled.board.open.contains(number) {
            "is a pull request, or does not fit --label or --project"
        } else {
            "is not open"
        };
        warn(&format!("#{number} {cause}"));
    }
    if scope.is_default() && polled.board.wanted.is_empty() {
        warn(
            "no open issue is labelled `squad` or `squad:<member>`; \
             label one, or choose others with --label or --project",
        );
    }
    if queue.report().issues.iter().any(|row| row.state == "new") {
        match missing_reviewers(watcher.github, &polled.repo).await {
            Ok(obstacle) => obstacle.iter().for_each(|obstacle| warn(obstacle)),
            Err(error) => log.debug(&format!("cannot read the branch's rules: {error}")),
        }
    }
}

/// A warning, if the base requires more approvals than there are people to give them.
pub async fn missing_reviewers(
    github: &GitHub,
    RepoState { viewer, base, .. }: &RepoState,
) -> Result<Option<String>> {
    let needed = github.required_approvals(&base.name).await?;
    let others = |logins: Vec<String>| logins.iter().filter(|login| *login != viewer).count();
    if needed == 0 || others(github.writers().await?) >= needed {
        return Ok(None);
    }
    let (branch, needed) = (&base.name, text::count(needed, "approving review"));
    Ok(Some(format!(
        "`{branch}` requires {needed}, which can never come: Ralph opens pull requests as \
         {viewer}, who cannot approve their own. Give it the token of a bot account or a GitHub App"
    )))
}
