//! How each issue stands after a pass.

use serde::Serialize;

use super::case::Case;
use super::decide::{Action, Next, RestKind, Scene};
use super::intake;

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub execute: bool,
    pub issues: Vec<Row>,
}

#[derive(Debug, Serialize)]
pub struct Row {
    pub number: u64,
    pub title: String,
    /// A task's state, `new`, `waiting` or `skipped`.
    pub state: String,
    pub member: Option<String>,
    pub reason: String,
    pub pr: Option<u64>,
    /// Whether `--execute` would do something about it now.
    pub due: bool,
    /// A short name for why it is skipped.
    pub skipped: Option<&'static str>,
    /// Words from people without write access that the team is not given.
    pub withheld: Vec<String>,
}

impl Report {
    pub fn summary(&self) -> String {
        let skipped = self
            .issues
            .iter()
            .filter(|row| row.skipped.is_some())
            .count();
        format!(
            "issues={} skipped={skipped} execute={}",
            self.issues.len() - skipped,
            self.execute
        )
    }
}

impl Row {
    pub fn new(case: &Case, next: &Next, scene: &Scene) -> Self {
        let task = case.task.as_ref();
        let mut row = Self {
            number: case.issue.number,
            title: case.issue.title.clone(),
            state: task.map_or("waiting".into(), |task| task.state().to_string()),
            member: task.and_then(|task| task.member.clone()),
            reason: String::new(),
            pr: task.and_then(|task| task.pr),
            due: matches!(next, Next::Do(_)),
            skipped: None,
            withheld: case.orders.withheld.clone(),
        };
        match next {
            Next::Do(Action::Start) => {
                let route = intake::route(case, scene.team);
                let undecided = if route.member.is_none() {
                    "; the lead will choose"
                } else {
                    ""
                };
                (row.state, row.reason) = ("new".into(), route.reason + undecided);
                row.member = route.member.map(|member| member.name);
            }
            Next::Do(action) => row.reason = format!("next: {}", intent(action)),
            Next::Rest(rest) => {
                row.reason.clone_from(&rest.reason);
                if let RestKind::Skipped(cause) = rest.kind {
                    (row.state, row.skipped) = ("skipped".into(), Some(cause));
                }
                if row.skipped == Some("open-pr") {
                    row.pr = scene.board.linked_pull(case);
                }
            }
        }
        row
    }
}

pub fn intent(action: &Action) -> &'static str {
    match action {
        Action::Start => "start it",
        Action::TakeOver => "go on from its status comment",
        Action::Work => "go on with the work",
        Action::Hear => "act on what a maintainer said",
        Action::Reassign(_) => "hand it to the member that its label names",
        Action::End(_) => "end its task",
        Action::Report | Action::Remark(_) | Action::BlameBase(_) => "update its status comment",
        Action::ChooseLabel(_) | Action::Label(_) | Action::ClearRetry => "update its labels",
        Action::Ask => "post its question",
        Action::Publish => "publish its pull request",
        Action::AdoptPush => "take in what was pushed to its branch",
        Action::CatchUp { .. } => "check it on the present base",
        Action::Rerun => "run its failed CI again",
        Action::FixCi => "fix its failed CI",
        Action::Merge => "merge it",
    }
}
