//! What the user should know before walking away.

use super::journal::Notice;
use super::sweep::Sweeper;
use super::watch::Watcher;
use crate::error::Result;
use crate::github::{GitHub, Pulse};
use crate::sys::text;

impl Watcher<'_> {
    pub(super) async fn advise(&self, sweeper: &Sweeper<'_>) {
        let (scope, survey) = (&self.options.scope, &sweeper.survey);
        for number in scope
            .issues
            .iter()
            .filter(|number| !survey.cases.contains_key(number))
        {
            let cause = if survey.board.open.contains(number) {
                "is a pull request, or does not fit --label or --project"
            } else {
                "is not open"
            };
            self.warn(&format!("#{number} {cause}"));
        }
        if scope.is_default() && survey.board.wanted.is_empty() {
            self.warn(
                "no open issue is labelled `squad` or `squad:<member>`; \
                 label one, or choose others with --label or --project",
            );
        }
        let will_start = sweeper.report().issues.iter().any(|row| row.state == "new");
        if will_start {
            match missing_reviewers(self.github, &survey.pulse).await {
                Ok(obstacle) => obstacle.iter().for_each(|obstacle| self.warn(obstacle)),
                Err(error) => self
                    .journal
                    .debug(&format!("cannot read the branch's rules: {error}")),
            }
        }
    }

    fn warn(&self, text: &str) {
        self.journal
            .tell(Notice::about("warning", None, format!("warning: {text}")));
    }
}

/// Says so if the base requires more approvals than there are people to give them.
pub async fn missing_reviewers(
    github: &GitHub,
    Pulse { viewer, base, .. }: &Pulse,
) -> Result<Option<String>> {
    let needed = github.required_approvals(&base.name).await?;
    if needed == 0
        || github
            .writers()
            .await?
            .iter()
            .filter(|login| *login != viewer)
            .count()
            >= needed
    {
        return Ok(None);
    }
    let (branch, needed) = (&base.name, text::count(needed, "approving review"));
    Ok(Some(format!(
        "`{branch}` requires {needed}, which can never come: Ralph opens pull requests as \
         {viewer}, who cannot approve their own. Give it the token of a bot account or a GitHub App"
    )))
}
