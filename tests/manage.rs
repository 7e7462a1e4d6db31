//! `manage`, with the real terminal interfaces in real tmux.

use serde_json::json;

use crate::support::pipeline::bash;
use crate::support::{Tmux, World};

fn say(tmux: &Tmux, text: &str) {
    tmux.write(text);
    tmux.shows(&format!(r"(?m){}\s*$", regex::escape(text)));
    tmux.press(&["Enter"]);
}

#[test]
fn opencode_casts_the_team_and_hands_over_at_its_limit() {
    let mut world = World::with_team("");
    world
        .run(&[
            "config",
            "set",
            "--user",
            "engines.order",
            r#"["opencode", "claude"]"#,
        ])
        .ok();
    // With this, a command that the coordinator is not granted would wait for an answer.
    world.write(
        "opencode.json",
        r#"{"$schema": "https://opencode.ai/config.json", "permission": {"bash": "ask"}}"#,
    );
    let coordinator = |user: &str, turns| json!({"system": "You are Squad.*with the task tool", "user": user, "turns": turns});
    let _model = world.start_model(json!([
        coordinator("^set up the team for a tide app$", json!([bash("squad-oc charter"), {"text": "Add Mobile. Shall I cast this team?"}])),
        coordinator("^yes$", json!([bash("squad-oc cast --add Mobile --role 'iOS Developer'"), bash("squad-oc task add 'Draw the tide chart' --member Mobile"), {"text": "Mobile has the chart."}])),
        coordinator("^hurry", json!([bash("squad-oc task run --no-sandbox")])),
        coordinator("^now the moon", json!([{"error": {"status": 402, "body": {"error": {"message": "Monthly usage limit reached"}}}}])),
    ]));
    let tmux = world.start_tmux(
        100,
        40,
        "cd .squad && squad-oc manage 'set up the team for a tide app'",
    );
    tmux.shows("Shall I cast this team");
    assert!(!world.exists(".squad/agents/mobile"));
    say(&tmux, "yes");
    tmux.shows("Mobile has the chart");
    assert!(
        world.read(".squad/team.md").contains("iOS Developer")
            && world.exists(".opencode/agents/mobile.md")
    );
    assert_eq!(world.task("Draw the tide chart")["member"], "Mobile");

    say(&tmux, "hurry");
    tmux.shows("Permission required");
    tmux.press(&["Escape"]);
    tmux.until("the question has gone", |screen| {
        !screen.contains("Permission required")
    });
    tmux.run(&["resize-window", "-x", "110", "-y", "50"]);
    tmux.until("it fills the larger window", |screen| {
        screen.lines().skip(45).any(|line| !line.trim().is_empty())
    });

    say(&tmux, "now the moon phases");
    tmux.shows("Monthly usage limit reached");
    tmux.press(&["C-c"]);
    tmux.shows(r"opencode showed: Monthly usage limit reached\nGo on in claude.*\[y/N\]");
    tmux.press(&["n", "Enter"]);
    tmux.shows("exit 0");
}

#[test]
fn what_cannot_be_opened_is_named() {
    let mut world = World::with_team("");
    assert!(world.read(".opencode/agents/squad.md").len() < 6000);
    world.run(&["manage"]).fails(1, "needs a terminal");
    world
        .run(&["manage", "--engine", "emacs"])
        .fails(2, "codex");
    world
        .run(&["manage", &"x".repeat(17 << 10)])
        .fails(2, "16 KiB");
    world.set_env("PATH", "");
    world
        .run(&["manage", "--engine", "codex"])
        .fails(1, "npm install -g @openai/codex");
    World::new().run(&["manage"]).fails(1, "squad-oc init");
}
