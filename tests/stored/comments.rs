//! Status comments on GitHub, and the ledger of the watcher that wrote them.

use super::{fixture, start_model, unpack};
use crate::support::World;
use crate::support::github::{GitHub, MAINTAINER};
use crate::support::pipeline::policy;

/// Another machine, with an empty ledger.
fn fresh_clone() -> World {
    let (world, bundle) = (World::new(), fixture("github.bundle"));
    world.git(&["clone", "--quiet", "--branch=main", &bundle, "."]);
    world.add_team(&policy(""));
    world
}

/// GitHub as `make.rs` left it, with `edit` applied to each comment.
fn stored_github(world: &mut World, edit: impl Fn(String) -> String) -> GitHub {
    world.git(&["remote", "remove", "origin"]);
    let (github, branch) = (world.start_github(), "squad/2-again");
    let mut hub = github.hub();
    let (bundle, refspec) = (fixture("github.bundle"), format!("{branch}:{branch}"));
    hub.repository.git(&["fetch", &bundle, &refspec]);
    for title in ["Ask", "Again"] {
        hub.open_issue(MAINTAINER, title, "", &["squad:backend"]);
    }
    hub.open_pull(
        MAINTAINER,
        branch,
        "Again",
        &world.read(fixture("pull-3.txt")),
    )
    .unwrap();
    for (number, kind) in [(1, "status"), (1, "question"), (2, "status")] {
        let body = world.read(fixture(&format!("issue-{number}-{kind}.txt")));
        hub.comment(MAINTAINER, number, &edit(body));
    }
    drop(hub);
    github
}

#[test]
fn another_machine_goes_on_from_the_comments() {
    expect_issues_to_go_on(fresh_clone());
}

#[test]
fn the_same_machine_goes_on_from_its_ledger() {
    expect_issues_to_go_on(unpack("watcher.tar.gz"));
}

fn expect_issues_to_go_on(mut world: World) {
    let github = stored_github(&mut world, |body| body);
    let model = start_model(&mut world);
    let preview = world.run(&["watch", "--json"]).ok().json();
    let states = [0, 1].map(|row| preview["issues"][row]["state"].clone());
    assert_eq!(states, ["needs-you", "ready"], "{preview:#}");

    github.hub().comment(MAINTAINER, 1, "Use euros");
    github.hub().comment(MAINTAINER, 3, "Once more, please");
    world.run(&["watch", "--execute", "--once"]).ok();

    let asked = world.expect_task("Ask", "ready", 1, "");
    assert_eq!(asked["prompts"].as_array().unwrap().len(), 3, "{asked:#}");
    assert!(!model.requests_about("Which currency").is_empty());
    // Two rounds are the stored ones. The review sends the third back.
    assert_eq!(world.expect_task("Again", "ready", 4, "")["pr"], 3);
    let file = github.hub().repository.file("squad/2-again", "Again");
    assert_eq!(file.unwrap(), "more\n".repeat(4));
}

#[test]
fn an_issue_whose_comment_is_from_a_newer_release_is_left_alone() {
    let mut world = fresh_clone();
    let github = stored_github(&mut world, |body| {
        body.replacen("status 1 ", "status 99 ", 1)
    });
    let before = github.hub().conversation(1);
    let pass = world.run(&["watch", "--execute", "--once", "--json"]);
    pass.prints("from a newer squad-oc");
    assert_eq!(github.hub().conversation(1), before);
}
