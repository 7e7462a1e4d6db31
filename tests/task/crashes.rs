//! Signals, failed writes and commands that overlap.
#![cfg(unix)]

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::pipeline::{approve, bash, done, policy, step, times, work};
use crate::support::{Outcome, World, wait_until};

#[test]
fn a_signal_keeps_partial_work_leaves_no_process_and_costs_no_round() {
    let mut world = World::with_team(&policy(""));
    let _model = world.start_model(json!([
        times(
            3,
            work("", "echo x >> partial; setsid sleep 601 & sleep 602")
        ),
        work("", "touch finished"),
        approve(""),
    ]));
    world.add_task("Long");
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        let run = world.spawn(&["task", "run"]);
        wait_until("the tool runs", || {
            world.processes().contains(&"sleep 602".into())
        });
        assert_eq!(world.task("Long")["state"], "working");
        kill_process(Pid::from_child(&run), signal).unwrap();
        let ended = Outcome::of(run);
        if signal != Signal::KILL {
            ended.fails(1, "interrupted");
        }
        wait_until("every process has ended", || world.processes().is_empty());
        world.expect_task("Long", "queued", 0, "");
    }

    world.run(&["task", "run"]).ok();

    world.expect_task("Long", "ready", 1, "");
    assert_eq!(world.git(&["show", "squad/t1-long:partial"]), "x\nx\nx");
}

#[test]
fn a_failed_write_stops_the_run_and_loses_no_finished_step() {
    let mut world = World::with_team(&policy(""));
    let model = world.start_model(json!([work("", "touch a"), approve("")]));
    world.add_task("Any");
    let trap = world.trap();
    trap.fail_at("`test ! -e broken");

    world.run(&["task", "run"]).fails(1, "disk is full");
    trap.remove();
    world.run(&["task", "run"]).ok();

    world.expect_task("Any", "ready", 1, "");
    assert_eq!(
        model.requests_about("Squad step: work").len(),
        2,
        "one tool call and one report"
    );
}

#[test]
fn a_second_command_follows_the_runner_and_takes_over_from_it() {
    let mut world = World::with_team(&policy(""));
    let [first_gate, second_gate] = ["first", "second"].map(|name| world.home.join(name));
    let gated =
        |gate| json!([bash("touch a"), {"wait_for": gate, "report": done("Done.")["report"]}]);
    let model = world.start_model(json!([
        step("work", "First", gated(&first_gate)),
        step("work", "Second", gated(&second_gate)),
        approve("")
    ]));
    for title in ["First", "Second", "Not asked for"] {
        world.add_task(title);
    }
    let runner = world.spawn(&["task", "run", "1", "--jobs", "2"]);
    wait_until("the first task is worked", || model.requests().len() == 2);
    let follower = world.spawn(&["task", "run", "2"]);
    wait_until("the second task is worked", || model.requests().len() == 4);
    assert_eq!(
        world.git(&["worktree", "list"]).matches("/work-").count(),
        2,
        "by the same runner"
    );

    world.write(first_gate, "");
    wait_until("the first task is ready", || {
        world.task("First")["state"] == "ready"
    });
    world.write(second_gate, "");

    Outcome::of(runner).ok();
    Outcome::of(follower)
        .ok()
        .warns("t2   Backend is working")
        .warns("t2   ready");
    assert_eq!(model.requests().len(), 6, "nothing was done twice");
    world.expect_task("Not asked for", "queued", 0, "");
}
