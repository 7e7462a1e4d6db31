//! Long runs. The everyday suite has short versions of them; `scripts/soak` runs them in full.
#![cfg(unix)]

mod gauges;
mod killer;
mod kills;
mod night;
mod plot;

use fastrand::Rng;

use super::{questions, status};
use crate::support::github::{GitHub, MAINTAINER};

/// `SQUAD_SEED` gives another night, and other moments to kill at.
fn seeded() -> Rng {
    Rng::with_seed(std::env::var("SQUAD_SEED").map_or(1, |seed| seed.parse().unwrap()))
}

/// Under the maintainer's token Ralph has written one status, put any question once, and opened `pulls` pull requests.
#[track_caller]
fn expect_no_duplicates(github: &GitHub, issue: u64, pulls: usize) {
    assert!(!status(github, issue).is_empty(), "#{issue} has no status");
    let asked = questions(github, issue).len().min(1);
    let hub = github.hub();
    let opened = hub.pulls_for(issue);
    assert_eq!(opened.len(), pulls, "pull requests for #{issue}");
    let items = opened.iter().chain([&hub.items[&issue]]);
    let comments = items.flat_map(|item| &item.comments);
    let ours = comments.filter(|comment| comment.made.by == MAINTAINER);
    assert_eq!(ours.count(), 1 + asked, "comments on #{issue}");
}
