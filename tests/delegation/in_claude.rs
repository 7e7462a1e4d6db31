//! Real Claude Code as the coordinator.

use super::*;
use crate::support::{Model, Outcome, Request};

fn say(world: &World, model: &Model, prompt: &str, flags: &[&str]) -> Request {
    let mut claude = world.command("claude");
    claude.args([
        "--print",
        prompt,
        "--permission-mode=acceptEdits",
        "--allowedTools=mcp__squad",
    ]);
    Outcome::from(claude.args(flags).output().unwrap()).ok();
    model.requests_about(prompt).pop().unwrap_or_default()
}

#[test]
fn claude_code_is_advised_then_blocked_and_adds_a_task() {
    let mut world = team("advisory");
    let path = |file: &str| world.project.join(file);
    let reads = FILES.map(|file| call("Read", json!({"file_path": path(file)})));
    let helper =
        json!({"description": "Read", "prompt": "Helper, go on", "run_in_background": false});
    let mut strictly = reads.to_vec();
    strictly.extend([
        call(
            "Write",
            json!({"file_path": path("db/e.sql"), "content": ""}),
        ),
        call(
            "mcp__squad__add",
            json!({"title": "From Claude Code", "member": "backend"}),
        ),
        call("Agent", helper),
    ]);
    let model = world.start_model(json!([
        {"user": "^Squad step", "turns": [{"hang": true}]},
        {"user": "^Go gently|^Helper, go on", "turns": reads},
        {"user": "^Go strictly", "turns": strictly},
    ]));
    world.set_env("ENABLE_TOOL_SEARCH", "false");
    world.run(&["mcp", "install", "claude"]).ok();

    let advised = say(&world, &model, "Go gently", &[]);
    let all = advised.body.to_string();
    assert!(
        advised.results[3].contains("inside db/d.sql"),
        "{:?}",
        advised.results
    );
    assert_eq!(all.matches(ADVISED).count(), 1);
    assert!(all.contains("No task is open") && all.contains("squad-tools"));
    assert!(
        !model.requests_about("Go gently")[3]
            .body
            .to_string()
            .contains(ADVISED)
    );

    set_mode(&world, "strict");
    let results = say(&world, &model, "Go strictly", &[]).results;
    world.run(&["task", "stop", "--all"]).ok();
    let blocked: Vec<_> = results.iter().map(|it| it.contains(BLOCKED)).collect();
    assert_eq!(
        blocked,
        [false, false, false, true, true, false, false],
        "{results:#?}"
    );
    assert!(!results[3].contains("inside db/d.sql") && !world.exists("db/e.sql"));
    assert_eq!(world.task("From Claude Code")["member"], "Backend");
    let of_helper = model.requests_about("Helper, go on").pop().unwrap();
    assert!(of_helper.results[3].contains("inside db/d.sql"));

    world.add_task("Queued before the compaction");
    say(&world, &model, "/compact", &["--continue"]);
    let later = say(&world, &model, "And now?", &["--continue"])
        .body
        .to_string();
    assert!(later.contains("Queued before the compaction") && !later.contains("inside db/"));

    world.run(&["mcp", "install", "opencode", "--undo"]).ok();
    assert!(finding(&world, "claude hook").starts_with("ok: live"));
    world.write(
        ".claude/settings.local.json",
        r#"{"disableAllHooks": true}"#,
    );
    assert!(finding(&world, "claude hook").starts_with("fail: it started and got no answer"));
}
