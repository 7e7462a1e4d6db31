//! A ledger with a task in every state, and a saved copy of it.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{expect_as_printed, expect_within, fixture, start_model, stored_project};
use crate::support::{Outcome, World};

/// The state and the JSON of each task, as the ledger's file has them.
fn rows(world: &World) -> Vec<(String, Value)> {
    let ledger = rusqlite::Connection::open(world.project.join(".git/squad-oc/ledger.db")).unwrap();
    let mut query = ledger
        .prepare("SELECT state, facts FROM tasks ORDER BY id")
        .unwrap();
    let rows = query.query_map([], |row| Ok((row.get(0)?, row.get::<_, String>(1)?)));
    let parse = |(state, facts): (String, String)| (state, serde_json::from_str(&facts).unwrap());
    rows.unwrap().map(Result::unwrap).map(parse).collect()
}

#[test]
fn tasks_mail_traces_and_usage_read_as_they_did() {
    let world = stored_project();
    expect_as_printed(&world, "");
    let usage = serde_json::from_str(&world.read(fixture("usage.json"))).unwrap();
    expect_within(&usage, &world.usage(&["--by", "task"])["rows"], "usage");
}

#[test]
fn a_task_in_any_state_keeps_every_field_when_it_is_written_again() {
    let world = stored_project();
    let before = rows(&world);
    let states: BTreeSet<_> = before.iter().map(|(state, _)| state).collect();
    assert_eq!(states.len(), 11, "{states:?}");
    for (_, task) in before.iter().rev() {
        // It is refused for a task that has ended.
        world.run(&["task", "discard", &task["id"].to_string()]);
    }
    let mut rewritten = 0;
    for ((_, mut old), (_, new)) in before.into_iter().zip(rows(&world)) {
        rewritten += usize::from(old["updated"] != new["updated"]);
        for changed in ["hold", "running", "updated"] {
            old[changed] = "*".into();
        }
        expect_within(&old, &new, &format!("task {}", old["id"]));
    }
    assert!(rewritten >= 9, "only {rewritten} were written again");
}

#[test]
fn ready_queued_asking_and_interrupted_tasks_go_on() {
    let mut world = stored_project();
    let _model = start_model(&mut world);
    world.run(&["task", "merge", "2"]).ok();
    assert_eq!(world.read("Again"), "more\nmore\n");

    world.run(&["task", "answer", "3", "Use euros"]).ok();
    world.run(&["task", "run", "3", "9", "17"]).ok();
    for title in ["Ask", "Queued", "Checking"] {
        let task = world.expect_task(title, "ready", 1, "");
        world.run(&["task", "merge", &task["id"].to_string()]).ok();
    }
    let files = ["Ask", "Queued", "Checking"].map(|path| world.read(path));
    assert_eq!(files, ["euros\n", "more\n", "more\n"]);
}

#[test]
fn a_plan_that_was_accepted_is_not_accepted_again() {
    let mut world = stored_project();
    let model = start_model(&mut world);
    world.run(&["task", "plan", "--accept", "6"]).ok();
    assert_eq!((rows(&world).len(), model.requests().len()), (17, 0));
}

/// The window `bo` reads its mail and approves task 7, which is then merged.
fn finish_the_review(world: &World) {
    let mail = world.run(&["window", "mail", "--as", "bo"]).ok();
    mail.prints("Tabs or spaces?");
    let task = world.task("Reviewing");
    let commit = task["head"].as_str().unwrap();
    let approve = ["window", "approve", "7", "--commit", commit, "--as", "bo"];
    world.run(&approve).ok();
    world.run(&["task", "merge", "7"]).ok();
    assert_eq!(world.read("Reviewing"), "delivered\n");
}

#[test]
fn windows_go_on_with_their_mail_and_reviews() {
    finish_the_review(&stored_project());
}

#[test]
fn a_saved_ledger_is_restored_in_a_clone_and_goes_on() {
    let (original, clone) = (stored_project(), World::new());
    let source = original.project.to_str().unwrap();
    clone.git(&["clone", "-q", "--no-local", "--single-branch", source, "."]);
    clone.add_team(&original.read(".squad/squad.toml"));
    clone
        .run(&["window", "restore", &fixture("saved.registry")])
        .ok();
    expect_as_printed(&clone, "task ");
    finish_the_review(&clone);
}

#[test]
fn of_over_thirty_open_tasks_the_newest_are_listed_whatever_their_states() {
    let world = World::with_team("");
    world.add_task("Oldest");
    world.run(&["task", "add", "Waiting", "--after", "1"]).ok();
    for number in 3..=32 {
        world.add_task(&format!("Number {number}"));
    }
    world.write(
        "event",
        r#"{"hook_event_name": "SessionStart", "session_id": "one"}"#,
    );
    let event = std::fs::File::open(world.project.join("event")).unwrap();
    let hook = world.squad(&["hook", "claude"]).stdin(event).output();
    let listed = Outcome::from(hook.unwrap())
        .ok()
        .prints("\\n3 queued: Number 3");
    assert!(!listed.stdout.contains("2 waiting"), "{listed}");
}
