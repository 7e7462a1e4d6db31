//! `--detach`, and steering a task from another command.

use serde_json::json;

use crate::support::pipeline::{approve, policy, step, times, work};
use crate::support::{World, wait_until};

/// Ends the background runner, also when the test fails.
struct Dismiss<'w>(&'w World);

impl Drop for Dismiss<'_> {
    fn drop(&mut self) {
        self.0.run(&["task", "stop", "--all"]);
    }
}

#[test]
fn a_detached_task_is_followed_stopped_and_taken_up_again() {
    let mut world = World::with_team(&policy(""));
    world.git(&["tag", "released"]);
    world.write("unfinished.txt", "mine");
    let model = world.start_model(json!([
        times(1, work("Long", "touch partial; sleep 603")),
        work("Long", "ls > seen"),
        work("Next", "touch next"),
        step("work", "Bad key", json!([{"error": {"status": 401}}])),
        approve(""),
    ]));
    let _dismiss = Dismiss(&world);
    let add = |args: &[&str]| {
        world
            .run(&[&["task", "add", "--member", "backend", "--detach"], args].concat())
            .ok()
    };

    assert_eq!(
        add(&["Long", "--from", "released", "--check", "test -e seen"]).stdout,
        "1\n"
    );
    wait_until("the tool runs", || {
        world.processes().contains(&"sleep 603".into())
    });
    world.run(&["task", "stop", "1"]).ok();
    wait_until("its work is saved", || {
        world
            .run(&["task", "log", "1"])
            .stdout
            .contains("partial work was saved")
    });
    wait_until("the tool has ended", || {
        !world.processes().contains(&"sleep 603".into())
    });
    world.expect_task("Long", "stopped", 0, "by you");

    world.run(&["task", "retry", "1", "--detach"]).ok();
    let log = world
        .run(&["task", "log", "1", "-f"])
        .ok()
        .prints("bash ls > seen")
        .prints("`test -e seen` passed");
    assert!(log.stdout.ends_with("  ready\n"), "{log}");
    assert_eq!(
        world.git(&["show", "squad/t1-long:seen"]),
        "README.md\npartial\nseen"
    );

    world.write(".squad/squad.toml", "checks = [\"test -e next\"]");
    world
        .run(&["task", "add", "Next", "--member", "backend", "--run"])
        .ok()
        .warns("`test -e next` passed");

    add(&["Bad key"]);
    wait_until("the cause is on the task", || {
        world.task("Bad key")["state"] == "needs-you"
    });
    world.expect_task("Bad key", "needs-you", 0, "scripted error 401");
    assert_eq!(model.requests_about("Task: Bad key").len(), 1);
    wait_until("every process has ended", || world.processes().is_empty());
}
