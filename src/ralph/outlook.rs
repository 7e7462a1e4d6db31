//! All cases together: their order, the room for more, and whose turn it is to merge.

use jiff::{SignedDuration, Timestamp};

use super::case::{Case, is_active};
use super::decide::{Action, Next, RestKind, Scene, decide};
use super::report::Row;
use super::sweep::Sweeper;
use super::{Report, ci, intake, merge};

/// How long one pull request's CI may hold up the merging of the others.
const LONGEST_TURN: SignedDuration = SignedDuration::from_hours(1);

impl Sweeper<'_> {
    /// Work that is begun comes first, then priority, then age.
    pub(super) fn in_order(&self) -> Vec<u64> {
        let mut cases: Vec<_> = self.survey.cases.values().collect();
        cases.sort_by_cached_key(|case| {
            (
                case.task.is_none(),
                intake::priority(&case.issue.labels),
                case.issue.text.created_at,
            )
        });
        cases.into_iter().map(|case| case.issue.number).collect()
    }

    pub(super) fn scene(&self) -> Scene<'_> {
        let (watcher, survey, now) = (self.watcher, &self.survey, Timestamp::now());
        let tasks = survey.cases.values().filter_map(|case| case.task.as_ref());
        let coming = tasks
            .filter(|task| task.pr.is_none() && (task.hold.is_none() || is_active(task)))
            .count();
        let is_merging = |case: &&Case| {
            let Some((task, pull)) = case.task.as_ref().zip(case.pull.as_ref()) else {
                return false;
            };
            let is_next = task.base.commit == survey.pulse.base.commit()
                && now.duration_since(task.updated) < LONGEST_TURN;
            let awaits_ci = task.hold.is_none()
                && ci::is_running(case, pull, now)
                && merge::left_to_a_person(case, task, pull).is_none();
            pull.is_in_merge_queue
                || (is_next && (awaits_ci || (task.next().is_some() && !task.work_due)))
        };
        Scene {
            options: watcher.options,
            team: &self.team,
            machine: watcher.machine,
            pulse: &survey.pulse,
            board: &survey.board,
            working: &self.working,
            free_jobs: if self.quiet {
                0
            } else {
                watcher.client.jobs().saturating_sub(self.working.len())
            },
            room_for_pulls: (watcher.workspace.settings.limits.open_prs)
                .saturating_sub(survey.open_pulls.len() + coming),
            merging: survey
                .cases
                .values()
                .find(is_merging)
                .map(|case| case.issue.number),
            now,
        }
    }

    /// What each issue needs, if every start before it were made and jobs were no limit.
    fn outlook(&self) -> (Vec<(&Case, Next)>, Scene<'_>) {
        let mut scene = self.scene();
        if !self.watcher.options.execute {
            scene.free_jobs = usize::MAX;
        }
        let next = |number: u64| {
            let case = &self.survey.cases[&number];
            let next = self
                .set_aside
                .get(&number)
                .cloned()
                .unwrap_or_else(|| decide(case, &scene));
            scene.room_for_pulls -= usize::from(next == Next::Do(Action::Start));
            (case, next)
        };
        (self.in_order().into_iter().map(next).collect(), scene)
    }

    pub fn report(&self) -> Report {
        let (outlook, scene) = self.outlook();
        let issues = outlook
            .iter()
            .map(|(case, next)| Row::new(case, next, &scene))
            .collect();
        Report {
            execute: self.watcher.options.execute,
            issues,
        }
    }

    pub fn any_rests(&self, kind: RestKind) -> bool {
        self.outlook()
            .0
            .iter()
            .any(|(_, next)| matches!(next, Next::Rest(rest) if rest.kind == kind))
    }
}
