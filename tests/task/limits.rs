//! Budgets, time limits and a provider's trouble.

use serde_json::{Value, json};

use crate::support::World;
use crate::support::pipeline::{approve, bash, done, policy, step, times, work};

fn limited(seconds: u32) -> Value {
    // OpenCode's own retries would take a minute and a half.
    let headers = json!({"Retry-After": seconds.to_string(), "X-Should-Retry": "false"});
    json!([{"error": {"status": 429, "headers": headers}}])
}

fn on_model(model: &str, mut rule: Value) -> Value {
    rule["model"] = model.into();
    rule
}

#[test]
fn a_budget_stops_a_step_half_way_and_the_work_is_kept() {
    let limits = "[limits]\ntask_usd = 1\ntask_tokens = 600_000\nday_usd = 2\n";
    let mut world = World::with_team(&policy(limits));
    world.keep_clear_of_midnight();
    world
        .run(&["cast", "--model", "tester", "mock/unpriced"])
        .ok();
    let dear = |input: u32| {
        let mut turn = bash("echo x >> partial; cat partial");
        turn["usage"] = json!({"input": input, "cached": 0, "output": 0});
        turn
    };
    let endless =
        |input| json!([dear(input), dear(input), dear(input), dear(input), {"hang": true}]);
    let _model = world.start_model(json!([
        step("work", "Dear", endless(100_000)),
        step("work", "Unpriced", endless(150_000)),
        step("work", "Late", endless(70_000)),
    ]));
    world.add_task("Dear");
    world
        .run(&["task", "add", "Unpriced", "--member", "tester"])
        .ok();
    world.add_task("Late");

    world
        .run(&["task", "run", "--jobs", "1"])
        .fails(1, "3 of 3")
        .prints("unpriced");

    world.expect_task(
        "Dear",
        "needs-you",
        0,
        "it has spent $1.20, which reaches limits.task_usd",
    );
    assert_eq!(
        world.expect_task("Unpriced", "needs-you", 0, "limits.task_tokens")["cost"],
        Value::Null
    );
    world.expect_task("Late", "waiting", 0, "limits.day_usd");
    assert!(
        world
            .git(&["show", "squad/t1-dear:partial"])
            .starts_with('x')
    );

    // Each call is in the ledger and in OpenCode's database, and counts once with or without that.
    // The fifth is the one that was stopped.
    let usage = world.usage_by("task,member", &[]);
    assert_eq!(
        usage[..2],
        [
            "1 Backend 5 400000 $1.20 + unmeasured",
            "2 Tester 5 600000 unpriced + unmeasured"
        ]
    );
    std::fs::remove_dir_all(world.home.join(".local/share/opencode")).unwrap();
    assert_eq!(world.usage_by("task,member", &[]), usage);

    world.write(".squad/squad.toml", policy("[limits]\nday_prompts = 3"));
    world.run(&["task", "run"]).fails(1, "1 of 1");
    world.expect_task(
        "Late",
        "waiting",
        0,
        "today's 3 prompts reach limits.day_prompts",
    );
}

#[test]
fn a_limited_model_hands_over_or_is_waited_for_and_costs_no_round() {
    let models = "[models]\nbalanced = \"mock/balanced\"\nstrong = \"mock/strong\"\nfallback.balanced = \"mock/fast\"";
    let mut world = World::with_team(&policy(models));
    let model = world.start_model(json!([
        on_model("balanced", step("work", "", limited(3600))),
        work("", "touch done"),
        times(2, step("review", "First", limited(0))),
        step("review", "Second", limited(13 * 3600)),
        approve(""),
    ]));
    world.add_task("First");
    world.add_task("Second");

    world
        .run(&["task", "run", "1"])
        .ok()
        .warns("mock/strong is asked again in 1 s");
    assert_eq!(
        world.expect_task("First", "ready", 1, "")["models"],
        json!(["mock/fast", "mock/strong"])
    );

    world
        .run(&["task", "run"])
        .fails(1, "error: mock/strong is at its provider's limit");
    world.expect_task("Second", "queued", 1, "");

    model.set_rules(json!([step(
        "review",
        "",
        json!([{"error": {"status": 401}}])
    )]));
    let calls = model.requests().len();
    world.run(&["task", "run"]).fails(1, "scripted error 401");
    assert_eq!(model.requests().len(), calls + 1);
    world.expect_task("Second", "queued", 1, "");
}

#[test]
fn a_silent_step_is_stopped_but_a_busy_build_is_not() {
    let check = "if [ -e sleeps ]; then sleep 600; elif [ -e busy ]; then timeout 22 sh -c 'while :; do sleep 0.1; done'; true; fi";
    let mut world = World::with_team(&format!(
        "checks = [{check:?}]\n[limits]\nrounds = 1\nstall_minutes = 0.25"
    ));
    let _model = world.start_model(json!([
        step("work", "Silent model", json!([{"hang": true}])),
        work("Silent check", "touch sleeps"),
        work("Busy check", "touch busy"),
        step(
            "work",
            "Long tool",
            json!([bash("sleep 20; touch built"), done("Built.")])
        ),
        approve(""),
    ]));
    for title in ["Silent model", "Silent check", "Busy check", "Long tool"] {
        world.add_task(title);
    }

    world
        .run(&["task", "run", "--jobs", "4"])
        .fails(1, "2 of 4");

    world.expect_task("Silent model", "needs-you", 1, "no changes");
    world.expect_task("Silent check", "needs-you", 1, "limits.stall_minutes");
    world.expect_task("Busy check", "ready", 1, "");
    world.expect_task("Long tool", "ready", 1, "");
}
