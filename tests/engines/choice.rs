//! Which engine and model a step gets. Claude Code and Codex start fastest, so they do the work.

use serde_json::{Value, json};

use super::{add, asked, install_only, user_settings};
use crate::support::World;
use crate::support::pipeline::{approve, policy, step, times, work};

fn why(world: &World, title: &str, prompt: usize) -> Value {
    world.task(title)["prompts"][prompt]["why"].clone()
}

fn reading(world: &World, title: &str, flags: &[&str]) {
    add(world, title, &[&["--read-only"], flags].concat());
}

#[test]
fn the_precedence_is_flag_environment_member_kind_tier_and_order() {
    let assigned =
        "[engine_for]\nmember.Tester = 'claude'\nkind.reading = 'codex'\ntier.fast = 'codex'";
    let mut world = World::with_team(assigned);
    user_settings(
        &world,
        "[engines]\norder = ['claude']\nclaude.effort = 'low'\ncodex = { effort = 'high', profile = 'work' }",
    );
    let model = world.start_model(json!([]));
    world.write(
        world.home.join(".codex/work.config.toml"),
        "model = 'of-the-profile'",
    );
    reading(&world, "Order", &[]);
    reading(&world, "Tier", &["--tier", "fast"]);
    reading(&world, "Kind", &["--role", "reading"]);
    reading(
        &world,
        "Member",
        &["--member", "tester", "--role", "reading", "--tier", "fast"],
    );
    reading(&world, "Check the migration", &["--tier", "fast"]);
    reading(&world, "Check the passwords", &["--model", "haiku"]);
    world.run(&["task", "run"]).ok();
    reading(&world, "Environment", &["--member", "tester"]);
    reading(&world, "Flag", &["--engine", "Claude"]);
    world.set_env("SQUAD_OC_ENGINE", "codex");
    world.set_env("SQUAD_OC_MODEL", "gpt-6-luna");
    world.set_env("SQUAD_OC_TIER", "strong");
    world.run(&["task", "run"]).ok();

    let expected = [
        ("Order", "claude sonnet", "the balanced tier"),
        (
            "Tier",
            "codex default",
            "the fast tier, asked for by the task, which has no model; engine assigned to the tier",
        ),
        (
            "Kind",
            "codex default",
            "the balanced tier, which has no model; engine assigned to reading",
        ),
        (
            "Member",
            "claude haiku",
            "the fast tier, asked for by the task; engine assigned to Tester",
        ),
        (
            "Check the migration",
            "claude opus",
            "raised to the strong tier for a migration",
        ),
        (
            "Check the passwords",
            "claude haiku",
            "model asked for by the task",
        ),
        (
            "Environment",
            "codex gpt-6-luna",
            "model set in the environment",
        ),
        (
            "Flag",
            "claude opus",
            "the strong tier, set in the environment; engine asked for by the task",
        ),
    ];
    for (title, choice, reason) in expected {
        assert_eq!(
            (asked(&world, title), why(&world, title, 0)),
            (vec![format!("work {choice}")], json!(reason))
        );
    }
    let sent = |title: &str| model.requests_about(title).remove(0);
    assert_eq!(sent("Task: Order").body["output_config"]["effort"], "low");
    assert_eq!(
        sent("Task: Environment").body["reasoning"]["effort"],
        "high"
    );
    assert_eq!(sent("Task: Tier").model, "of-the-profile");
    let line =
        "work: asked claude for sonnet (the balanced tier); reported: claude-sonnet-5-6-served";
    world.run(&["task", "show", "1"]).ok().prints(line);
    world
        .run(&["traces", "--json", "--last", "200"])
        .ok()
        .prints("raised to the strong tier for a migration");
}

#[test]
fn the_next_engine_takes_over_aloud_and_another_than_the_authors_reviews() {
    let mut world = World::with_team(&policy(""));
    install_only(&mut world, &["claude", "codex"]);
    user_settings(&world, "engines.order = ['gemini', 'claude', 'codex']");
    let mut spent = step("work", "Second", json!([{"out_of_quota": true}]));
    spent["model"] = "sonnet".into();
    let model = world.start_model(json!([
        times(1, work("Second", "touch broken")),
        spent,
        work("Second", "rm broken; touch mended"),
        work("First", "touch first"),
        approve(""),
    ]));
    add(&world, "First", &[]);
    add(&world, "Second", &["--body", "Mind the cents"]);
    add(&world, "Named", &["--engine", "gemini"]);

    let run = world
        .run(&["task", "run", "--jobs", "1"])
        .fails(1, "1 of 3");

    run.warns("npm install -g @google/gemini-cli")
        .warns("codex's default model takes over (the balanced tier");
    assert_eq!(
        asked(&world, "First"),
        ["work claude sonnet", "review codex default"]
    );
    world.expect_task("Second", "ready", 2, "");
    assert_eq!(
        asked(&world, "Second"),
        [
            "work claude sonnet",
            "work claude sonnet",
            "work codex default",
            "review claude opus"
        ]
    );
    assert!(
        why(&world, "Second", 2)
            .as_str()
            .unwrap()
            .contains("claude's sonnet is at its limit")
    );
    let handed_over = model
        .requests_about("Squad step: work\nTask: Second")
        .pop()
        .unwrap()
        .user;
    assert!(handed_over.contains("Mind the cents") && handed_over.contains("Checks failed"));
    world.expect_task("Named", "needs-you", 0, "`gemini` was not found");
}

#[test]
fn what_no_run_could_grant_is_refused_at_once() {
    let mut world = World::with_team("");
    let ours = json!({"type": "local", "command": ["squad-oc", "mcp", "serve"]});
    world.write("opencode.json", json!({"mcp": {"team": ours}}).to_string());
    let refused = |world: &World, flags: &[&str], cause| {
        world
            .run(&[&["task", "add", "Fix"], flags].concat())
            .fails(2, cause);
    };
    refused(
        &world,
        &["--engine", "claud"],
        "use one of opencode, claude, codex, gemini",
    );
    refused(&world, &["--model", "sonnet"], "name its --engine");
    refused(
        &world,
        &["--mcp", "notes"],
        "there is no MCP server `notes`",
    );
    refused(&world, &["--mcp", "team"], "merge its own work");
    world.set_env("SQUAD_OC_TIER", "huge");
    refused(&world, &[], "SQUAD_OC_TIER is `huge`");
    assert_eq!(
        world.run(&["task", "list", "--json"]).ok().json(),
        json!([])
    );

    world.write(".squad/squad.toml", "engines.commands.mine.run = ['sh']");
    world
        .run(&["task", "list"])
        .fails(1, "a repository may not set `engines`");
}
