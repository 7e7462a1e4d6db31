//! The loop: its cost when idle, its status, and the ways to keep it quiet.

use serde_json::{Value, json};

use super::{Watching, add_a_file, has, order, pass, published, status};
use crate::support::github::{Fault, GitHub, MAINTAINER};
use crate::support::pipeline::approve;

/// The requests since the last call that count against a quota.
fn charged(github: &GitHub) -> Vec<String> {
    let exchanges = std::mem::take(&mut github.hub().exchanges).into_iter();
    exchanges
        .filter(|exchange| exchange.status != 304)
        .map(|exchange| exchange.line)
        .collect()
}

#[test]
fn an_idle_poll_of_a_thousand_issues_costs_one_query() {
    let (mut world, github) = published("[limits]\nopen_prs = 3");
    let model = world.start_model(json!([add_a_file(), approve("")]));
    // With the three pull requests, the last page is exactly full.
    for index in 1..=997 {
        let labels: &[&str] = match index {
            900 => &["squad:backend", "P1"],
            _ if index % 10 == 0 => &["squad:backend"],
            _ => &[],
        };
        github
            .hub()
            .open_issue(MAINTAINER, &format!("Issue{index}"), "", labels);
    }
    pass(&world, &["--jobs", "1"]).ok();
    let titles: Vec<_> = github
        .hub()
        .pulls()
        .map(|pull| pull.title.clone())
        .collect();
    assert_eq!(titles, ["Issue900", "Issue10", "Issue20"]);
    pass(&world, &[]).ok();

    let prompts = model.requests().len();
    charged(&github);
    pass(&world, &[]).ok().prints("issues=99 ");
    assert_eq!(charged(&github), ["GRAPHQL query RepoState"]);
    assert_eq!(model.requests().len(), prompts);
    order(&github, "On a page of its own");
    pass(&world, &[]).ok().prints("issues=100 ");
}

#[test]
fn one_watcher_runs_until_the_stop_file_and_tells_its_health() {
    let (world, github) = published("");
    world.run(&["watch", "--health"]).fails(1, "no status");
    let log = world.home.join("ralph.log");
    let mut watching = Watching::start(
        &world,
        &["--log-file", log.to_str().unwrap(), "--notify-level", "all"],
    );
    watching.poll();
    pass(&world, &[]).ok().warns("already running");
    world
        .run(&["watch", "--execute"])
        .fails(1, "already running");
    world.run(&["watch"]).ok();
    let health = || world.run(&["watch", "--health", "--json"]).ok().json();
    assert_eq!(health()["running"], true);
    assert_eq!(health()["pid"], watching.child.id());

    (0..6).for_each(|_| github.hub().inject("/issues$", Fault::Refused(401)));
    let saved = || serde_json::from_str::<Value>(&world.read(".squad/ralph-status.json")).unwrap();
    watching.until("it reports the errors", || {
        saved()["consecutiveErrors"].as_u64() > Some(1)
    });
    watching.until("it recovers", || {
        github.hub().faults_left() == 0 && saved()["consecutiveErrors"] == 0
    });
    watching.stop();
    for line in ["issues=0 skipped=0 execute=true", "401", "ralph-stop"] {
        has(&world.read(&log), line);
    }
    world
        .run(&["watch", "--health"])
        .ok()
        .prints("(not running)")
        .prints("Last:      issues=0");

    world.write(".squad/ralph-stop", "");
    let issue = order(&github, "Work");
    pass(&world, &[])
        .ok()
        .warns(".squad/ralph-stop exists; delete it");
    assert_eq!(status(&github, issue), "");
}

#[test]
fn nothing_is_polled_in_the_overnight_window() {
    let (mut world, github) = published("");
    world.set_env("TZ", "<+07>-7");
    let local = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(7);
    let [before, after] = [-2, 2].map(|hours| {
        (local + jiff::SignedDuration::from_hours(hours))
            .strftime("%H:%M")
            .to_string()
    });
    pass(
        &world,
        &["--overnight-start", &before, "--overnight-end", &after],
    )
    .ok()
    .warns("overnight window");
    assert!(github.hub().exchanges.is_empty());
    has(
        &world.read(".squad/ralph-status.json"),
        "\"overnight\": true",
    );
    let quiet = pass(
        &world,
        &[
            "--overnight-start",
            &after,
            "--overnight-end",
            &before,
            "--notify-level",
            "none",
        ],
    );
    assert_eq!(quiet.ok().prints("issues=0").stderr, "");
}

#[test]
fn the_status_in_git_outlasts_the_file_and_a_new_commit() {
    let (world, _github) = published("");
    for (backend, show) in [
        (
            "git-notes",
            &["notes", "--ref", "squad-oc.ralph", "show"][..],
        ),
        (
            "orphan-branch",
            &["show", "squad-oc/ralph-state:ralph-status.json"],
        ),
    ] {
        pass(&world, &["--state-backend", backend]).ok();
        assert_eq!(
            world.git(show),
            world.read(".squad/ralph-status.json").trim()
        );
        std::fs::remove_file(world.project.join(".squad/ralph-status.json")).unwrap();
        world.commit_all("Move on");
        world
            .run(&["watch", "--health", "--state-backend", backend])
            .ok()
            .prints("Round:     1");
    }
}
