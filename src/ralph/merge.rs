//! Merging unattended: one pull request at a time, and only the tree that was checked.

use super::attend::Attendant;
use super::case::Case;
use super::decide::{Action, Next, RestKind, Scene};
use super::lease::Claim;
use crate::error::{Error, Result};
use crate::github::text::defuse;
use crate::github::{MergeState, Pull};
use crate::task::Task;

/// Whether `path` configures CI or the agents themselves. Some file systems ignore case.
pub fn is_protected(path: &str) -> bool {
    let path = path.to_lowercase();
    let parts: Vec<_> = path.split('/').collect();
    parts[0] == ".github"
        || parts.iter().enumerate().any(|(index, part)| match *part {
            ".opencode" | "opencode.json" | "opencode.jsonc" | "agents.md" => true,
            ".squad" => !matches!(parts[index + 1..], ["log", _, ..]),
            _ => false,
        })
}

/// For a ready task whose CI is green.
pub fn decide(case: &Case, task: &Task, pull: &Pull, scene: &Scene) -> Next {
    let is_stale = task.base.commit != scene.pulse.base.commit();
    let approved = case.orders.approved;
    if let Some(reason) = left_to_a_person(case, task, pull) {
        Next::waiting(reason)
    } else if pull.is_in_merge_queue {
        Next::rest(RestKind::AwaitingCi, "it is in the merge queue")
    } else if case.notes.enqueued {
        Next::waiting("the merge queue dropped it; see why on the pull request")
    } else if approved && pull.merge_state == MergeState::Behind {
        Next::waiting(
            "the branch must be up to date, and a push could void its approval; update it on GitHub",
        )
    } else if pull.merge_state == MergeState::Blocked {
        Next::waiting("the branch's rules do not allow the merge yet")
    } else if let Some(other) = scene
        .merging
        .filter(|other| *other != case.issue.number && (is_stale || pull.is_merge_queue_enabled))
    {
        Next::waiting(format!("#{other} is merged first"))
    } else if is_stale {
        Next::Do(Action::CatchUp { push: !approved })
    } else if pull.merge_state == MergeState::Clean {
        Next::Do(Action::Merge)
    } else {
        Next::rest(
            RestKind::Unsettled,
            "GitHub is still testing whether it merges",
        )
    }
}

pub fn left_to_a_person(case: &Case, task: &Task, pull: &Pull) -> Option<String> {
    if let Some(path) = &case.notes.protected {
        Some(format!("it changes {path}, so only a person may merge it"))
    } else if !task.is_proven() {
        Some("unproven: no check covers it, so only a person may merge it".into())
    } else if pull.is_draft {
        Some("its pull request is a draft".into())
    } else if let Some(login) = &case.orders.objector {
        Some(format!("{login} has asked for changes"))
    } else {
        pull.awaits_review()
            .then(|| "the branch's rules require an approving review".into())
    }
}

impl Attendant<'_> {
    /// Does nothing if it is another machine's turn, or if the base or the head has just moved.
    pub(super) async fn merge(&self, case: &Case, task: &Task, pull: &Pull) -> Result<()> {
        if !self.leases.claim(Claim::Merge).await? {
            return Ok(());
        }
        let merged = self.merge_in_turn(case, task, pull).await;
        merged.and(self.leases.release(Claim::Merge).await)
    }

    async fn merge_in_turn(&self, case: &Case, task: &Task, pull: &Pull) -> Result<()> {
        let (git, pulse) = (&self.workspace.repository, &self.survey.pulse);
        let method = self.github.merge_method(pulse).await?;
        let method = method.ok_or_else(|| {
            Error::new("the repository's rules allow no way to merge").hint("merge it yourself")
        })?;
        let sign_off = git
            .git(&[
                "log",
                "-1",
                "--format=%(trailers:key=Signed-off-by)",
                &pull.head,
                "--",
            ])
            .text()
            .await?;
        if self.fetch_base().await? != task.base {
            return Ok(());
        }
        if pull.is_merge_queue_enabled {
            self.github.enqueue(pull).await?;
            return self.note(case, |notes| notes.enqueued = true);
        }
        let title = format!("{} (#{})", pull.title, pull.number);
        let message = format!("{}\n\n{sign_off}", defuse(&task.summary));
        self.github
            .merge(pull, method, &title, message.trim())
            .await
    }
}

#[cfg(test)]
mod tests {
    use super::is_protected;

    #[test]
    fn what_steers_ci_or_the_agents_is_protected() {
        for path in [
            ".github/workflows/ci.yml",
            "web/.opencode/agents/a.md",
            "opencode.json",
            "docs/Agents.md",
            ".squad/squad.toml",
            ".squad",
            ".squad/log",
        ] {
            assert!(is_protected(path), "{path}");
        }
        for path in [
            ".squad/log/1.md",
            "web/.squad/log/1.md",
            "src/github.rs",
            "my-agents.md",
        ] {
            assert!(!is_protected(path), "{path}");
        }
    }
}
