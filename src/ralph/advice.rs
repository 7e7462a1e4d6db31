//! What the user should know before walking away.

use super::journal::Notice;
use super::sweep::Sweeper;
use super::watch::Watcher;
use crate::error::Result;
use crate::github::Pulse;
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
        if will_start && let Err(error) = self.count_reviewers(&survey.pulse).await {
            self.journal
                .debug(&format!("cannot read the branch's rules: {error}"));
        }
    }

    async fn count_reviewers(&self, Pulse { viewer, base, .. }: &Pulse) -> Result<()> {
        let needed = self.github.required_approvals(&base.name).await?;
        if needed == 0 {
            return Ok(());
        }
        let writers = self.github.writers().await?;
        if writers.iter().filter(|login| *login != viewer).count() < needed {
            let (branch, needed) = (&base.name, text::count(needed, "approving review"));
            self.warn(&format!("`{branch}` requires {needed}, which can never come: Ralph opens pull requests as \
                 {viewer}, who cannot approve their own. Give it the token of a bot account or a GitHub App"));
        }
        Ok(())
    }

    fn warn(&self, text: &str) {
        self.journal
            .tell(Notice::about("warning", None, format!("warning: {text}")));
    }
}
