//! Whether an issue may start, when, and with whom. Pure.

use std::collections::{BTreeMap, BTreeSet};

use regex::{Regex, regex};

use super::case::{Case, Custody};
use super::decide::{Action, Next, Scene};
use crate::github::{Label, Listed, text::visible};
use crate::sys::text;
use crate::team::Team;
use crate::team::routing::Route;

/// What the list of everything open says about each issue.
#[derive(Default)]
pub struct Board {
    pub open: BTreeSet<u64>,
    /// The issues that may be new work.
    pub wanted: BTreeSet<u64>,
    /// The issues with a card on the watched project, in any column.
    pub carded: BTreeSet<u64>,
    /// From an issue to an open pull request that names it.
    linked: BTreeMap<u64, u64>,
    blocked: BTreeMap<u64, String>,
}

impl Board {
    pub fn new(listed: &[Listed], is_wanted: impl Fn(&Listed) -> bool) -> Self {
        let link = || regex!(r"(?i)(?-u:\b)(?:closes|fixes|mentions)[\s:*-]+#[0-9]+");
        let block =
            || regex!(r"(?i)(?-u:\b)blocked[ -]by[\s:*-]+#[0-9]+(?:(?:[\s,*&-]|and)+#[0-9]+)*");
        let mut board = Self {
            open: listed.iter().map(|item| item.number).collect(),
            ..Self::default()
        };
        for item in listed {
            let body = item.body.as_deref().unwrap_or_default();
            if item.is_pull() {
                board.linked.extend(
                    numbers(link(), body)
                        .into_iter()
                        .map(|issue| (issue, item.number)),
                );
            } else if is_wanted(item) {
                board.wanted.insert(item.number);
                let mut blockers = numbers(block(), body);
                blockers.retain(|number| *number != item.number && board.open.contains(number));
                let mut names: Vec<_> =
                    blockers.iter().map(|number| format!("#{number}")).collect();
                names.extend(
                    (item.blockers() > 0).then(|| text::count(item.blockers(), "open issue")),
                );
                board
                    .blocked
                    .extend((!names.is_empty()).then(|| (item.number, names.join(", "))));
            }
        }
        board
    }

    pub fn linked_pull(&self, case: &Case) -> Option<u64> {
        case.issue
            .linked
            .first()
            .map(|pull| pull.number)
            .or(self.linked.get(&case.issue.number).copied())
    }
}

fn numbers(list: &Regex, body: &str) -> BTreeSet<u64> {
    let shown = if list.is_match(body) {
        visible(body)
    } else {
        String::new()
    };
    let found = list
        .find_iter(&shown)
        .flat_map(|list| regex!("#([0-9]+)").captures_iter(list.as_str()));
    found.filter_map(|number| number[1].parse().ok()).collect()
}

/// Lower goes first. An issue without a priority comes after `medium` and before `low`.
pub fn priority(labels: &[Label]) -> u8 {
    let rank = |label: &Label| {
        let slug = text::slug(&label.name, 50);
        let level: Vec<_> = slug
            .split('-')
            .filter(|word| !matches!(*word, "priority" | "prio" | "p"))
            .collect();
        match level[..] {
            ["p0" | "0" | "critical" | "urgent" | "highest", ..] => Some(0),
            ["p1", ..] | ["1" | "high"] => Some(1),
            ["p2", ..] | ["2" | "medium"] => Some(2),
            ["p3" | "p4", ..] | ["3" | "4" | "low" | "lowest"] => Some(4),
            _ => None,
        }
    };
    labels.iter().filter_map(rank).min().unwrap_or(3)
}

/// By a person's label, else by the routing rules. With no member, the lead is asked.
pub fn route(case: &Case, team: &Team) -> Route {
    if let Some(member) = case
        .orders
        .member
        .as_deref()
        .and_then(|name| team.find(name))
    {
        return Route {
            member: Some(member.clone()),
            reason: "chosen by its label".into(),
        };
    }
    let (title, body) = case.assignment().unwrap_or_default();
    team.route(&format!("{title}\n{body}"))
}

pub fn decide(case: &Case, scene: &Scene) -> Next {
    let Scene { board, options, .. } = scene;
    let number = case.issue.number;
    let overruled = options.force || case.asks_retry();
    let is_wanted =
        board.wanted.contains(&number) && options.scope.admits(number, &case.issue.labels);
    if !case.issue.is_open() {
        Next::skipped("closed", "it is closed")
    } else if !is_wanted {
        Next::skipped("unlabelled", "its label was removed")
    } else if let Err(reason) = &case.orders.text {
        Next::skipped("no-authority", reason)
    } else if let (Custody::Foreign(reason), false) = (&case.custody, options.force) {
        Next::skipped(
            "claimed",
            format!("{reason}; --force works it all the same"),
        )
    } else if let Some(pull) = board.linked_pull(case).filter(|_| !overruled) {
        Next::skipped("open-pr", format!("pull request #{pull} is open for it"))
    } else if let Some(Err(error)) = case
        .orders
        .member
        .as_ref()
        .map(|name| scene.team.require(name))
    {
        Next::skipped(
            "no-member",
            format!("its label cannot be followed: {error}"),
        )
    } else if let Some(blockers) = board.blocked.get(&number) {
        Next::waiting(format!("blocked by {blockers}"))
    } else if scene.room_for_pulls == 0 {
        Next::waiting("the limit of unmerged pull requests (`open_prs`) is reached")
    } else if scene.free_jobs == 0 {
        Next::waiting("no job is free")
    } else {
        Next::Do(Action::Start)
    }
}
