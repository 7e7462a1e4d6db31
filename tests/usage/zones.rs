//! Reports of capacity, the day's limits, and where they send a task.

use serde_json::json;

use crate::support::World;

fn line(world: &World) -> String {
    world.run(&["status", "--line"]).ok().stdout
}

#[test]
fn a_report_is_checked_shown_and_forgotten_in_time() {
    let world = World::with_team("");
    assert_eq!(line(&world), "green | $0.00 of $50.00 | 0 of 200 prompts\n");
    assert!(!world.exists(".git/squad-oc"));
    for (percent, zone) in [
        ("69.9", "green"),
        ("70%", "yellow"),
        ("89,9", "yellow"),
        ("90", "red"),
    ] {
        let reports = world.run(&["capacity", "OpenCode", percent, "--json"]);
        assert_eq!(reports.ok().json()[0]["zone"], zone, "{percent}");
    }
    world
        .run(&["capacity", "codex", "20", "--left", "--for", "3d"])
        .ok();
    let reported =
        "red | $0.00 of $50.00 | 0 of 200 prompts | opencode 90% red | codex 80% yellow\n";
    assert_eq!(line(&world), reported);
    world
        .run(&["status"])
        .ok()
        .prints("Tasks' budget today: red, ");
    for (args, cause) in [
        ("claude 101", "from 0 to 100"),
        ("claude -5", "from 0 to 100"),
        ("claude NaN", "from 0 to 100"),
        ("cloud 5", "opencode, claude"),
        ("claude", "PERCENT"),
        ("claude 5 --for 0h", "a length"),
        ("claude 5 --clear", "--clear"),
        ("claude --clear --for 1h", "--for"),
        ("--for 1h", "PERCENT"),
    ] {
        let args: Vec<_> = ["capacity"].into_iter().chain(args.split(' ')).collect();
        world.run(&args).fails(2, cause);
    }
    assert_eq!(line(&world), reported);

    world.run(&["capacity", "opencode", "--clear"]).ok();
    world.run(&["capacity", "codex", "99", "--for", "1ns"]).ok();
    world
        .run(&["capacity"])
        .ok()
        .prints("No engine has a report");
    world.write(world.home.join(".squad-oc/capacity.json"), "{");
    world.run(&["capacity"]).fails(1, "remove it");
    let status = world.run(&["status"]).ok();
    status.prints("Backend").warns("capacity.json");
}

#[test]
fn work_goes_to_the_engine_with_room_unless_one_is_named() {
    let mut world = World::with_team("");
    world.keep_clear_of_midnight();
    world.write(
        world.home.join(".squad-oc/settings.toml"),
        "engines.order = ['claude', 'codex']",
    );
    let _model = world.start_model(json!([]));
    let taken = |title: &str, flags: &[&str]| {
        let add = [
            "task",
            "add",
            title,
            "--read-only",
            "--member",
            "backend",
            "--run",
        ];
        world.run(&[&add, flags].concat()).ok();
        let prompt = &world.task(title)["prompts"][0];
        ["engine", "why"]
            .map(|key| prompt[key].as_str().unwrap())
            .join(": ")
    };
    let report = |engine, percent| world.run(&["capacity", engine, percent]).ok();

    report("claude", "75");
    let moved = "codex: the balanced tier, which has no model; claude is in the yellow zone";
    assert_eq!(taken("Plain", &[]), moved);
    assert_eq!(
        line(&world),
        "green | unpriced of $50.00 | 1 of 200 prompts | claude 75% yellow\n"
    );
    assert_eq!(world.usage(&[])["advice"]["engine"], "codex");
    assert!(taken("Hard", &["--tier", "strong"]).starts_with("claude"));
    report("claude", "95");
    assert!(taken("Harder", &["--tier", "strong"]).ends_with("claude is in the red zone"));
    assert!(taken("Named", &["--engine", "claude"]).starts_with("claude"));

    // Only Claude Code has cost dollars today, so only it feels that limit.
    world.run(&["capacity", "claude", "--clear"]).ok();
    let spent = world.usage(&[])["budget"]["usd"].as_f64().unwrap();
    world.write(
        ".squad/squad.toml",
        format!("limits.day_usd = {}", spent / 0.8),
    );
    assert_eq!(taken("Thrifty", &[]), moved);
    assert!(line(&world).starts_with("yellow | $0.0"));
    world.write(".squad/squad.toml", "limits.day_prompts = 5");
    world.add_task("Queued");
    assert!(line(&world).ends_with(" | 5 of 5 prompts | 1 under way\n"));
    let status = world.run(&["status", "--json"]).ok().json();
    assert_eq!(status["budget"]["zone"], "red");
}

#[test]
fn a_damaged_capacity_file_warns_stops_no_task_and_is_replaced_by_a_report() {
    let mut world = World::with_team("");
    let folder = world.home.join(".squad-oc");
    world.write(folder.join("settings.toml"), "engines.order = ['claude']");
    world.write(folder.join("capacity.json"), "{");
    let _model = world.start_model(json!([]));
    let add = [
        "task",
        "add",
        "Why",
        "--read-only",
        "--member=backend",
        "--run",
    ];
    world.run(&add).ok().warns("capacity.json is damaged");

    world
        .run(&["capacity", "claude", "75"])
        .ok()
        .warns("was damaged");
    assert!(line(&world).contains("claude 75% yellow"));

    let newer = r#"{"version": 2, "engines": []}"#;
    world.write(folder.join("capacity.json"), newer);
    world
        .run(&["status", "--line"])
        .ok()
        .warns("newer squad-oc");
    world
        .run(&["capacity", "claude", "5"])
        .fails(1, "newer squad-oc");
    assert_eq!(world.read(folder.join("capacity.json")), newer);
}
