//! How each issue stands after a pass.

use serde::Serialize;

use super::action::{Action, Next, RestKind};
use super::context::Context;
use super::decide::route;
use super::issue_state::IssueState;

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
        let skipped = self.issues.iter().filter_map(|row| row.skipped).count();
        format!(
            "issues={} skipped={skipped} execute={}",
            self.issues.len() - skipped,
            self.execute
        )
    }
}

impl Row {
    pub fn new(state: &IssueState, next: &Next, context: &Context) -> Self {
        let task = state.task.as_ref();
        let mut row = Self {
            number: state.issue.number,
            title: state.issue.title.clone(),
            state: task.map_or("waiting".into(), |task| task.state().to_string()),
            member: task.and_then(|task| task.member.clone()),
            reason: String::new(),
            pr: task.and_then(|task| task.pr),
            due: matches!(next, Next::Do(_)),
            skipped: None,
            withheld: state.trusted.withheld.clone(),
        };
        match next {
            Next::Do(Action::Start) => {
                let route = route(state, context.team);
                row.state = "new".into();
                row.reason = route.reason;
                if route.member.is_none() {
                    row.reason += "; the lead will choose";
                }
                row.member = route.member.map(|member| member.name);
            }
            Next::Do(action) => row.reason = format!("next: {}", action.intent()),
            Next::Rest(rest) => {
                row.reason.clone_from(&rest.reason);
                if let RestKind::Skipped(cause) = rest.kind {
                    row.state = "skipped".into();
                    row.skipped = Some(cause);
                }
                if row.skipped == Some("open-pr") {
                    row.pr = context.board.linked_pull(&state.issue);
                }
            }
        }
        row
    }
}
