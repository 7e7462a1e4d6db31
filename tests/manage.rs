//! `manage`, with the real terminal interfaces in real tmux.

use serde_json::json;

use crate::support::pipeline::bash;
use crate::support::{Model, Tmux, Version, World};

fn say(tmux: &Tmux, text: &str) {
    tmux.write(text);
    tmux.shows(&format!(r"(?m){}\s*$", regex::escape(text)));
    tmux.press(&["Enter"]);
}

#[test]
fn on_opencode_2() {
    opencode_casts_the_team_and_hands_over_at_its_limit(Version::V2);
}

#[test]
fn on_opencode_1() {
    opencode_casts_the_team_and_hands_over_at_its_limit(Version::V1);
}

fn opencode_casts_the_team_and_hands_over_at_its_limit(version: Version) {
    let mut world = World::with_team("");
    world.use_opencode(version);
    // Without it OpenCode takes the account's login shell, and a service account has none.
    world.set_env("SHELL", "/bin/bash");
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
        "set -m; cd .squad; squad-oc manage 'set up the team for a tide app'; echo suspended; read -r line; fg",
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

    tmux.press(&["C-z"]);
    tmux.shows("suspended");
    assert_eq!(tmux.ask("#{alternate_on} #{mouse_any_flag}"), "0 0");
    tmux.press(&["Enter"]);
    tmux.shows("Mobile has the chart");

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
    tmux.shows(r"opencode showed: (Error: )?Monthly usage limit reached\nGo on in claude.*\[y/N\]");
    tmux.press(&["n", "Enter"]);
    tmux.shows("exit 0");
}

/// Answers what the vendors' CLIs ask at their first start. None may leave a daemon behind, or
/// reach anything but the scripted model.
fn settle_in(world: &mut World, model: &Model) {
    let (project, codex) = (
        world.project.to_str().unwrap(),
        world.home.join(".codex/config.toml"),
    );
    world.write(
        &codex,
        format!(
            "features.daemon_auto_start = false\n{}\n[projects.{project:?}]\ntrust_level = 'trusted'\n",
            world.read(&codex)
        ),
    );
    let claude = json!({
        "hasCompletedOnboarding": true,
        "customApiKeyResponses": {"approved": [world.env["ANTHROPIC_API_KEY"].to_str()]},
        "projects": {project: {"hasTrustDialogAccepted": true}},
    });
    world.write(world.home.join(".claude.json"), claude.to_string());
    world.set_env("GEMINI_CLI_TRUST_WORKSPACE", "true");
    world.set_env("HTTPS_PROXY", model.url.trim_end_matches("/v1"));
    world.set_env("NO_PROXY", "127.0.0.1");
}

/// Leaves the CLI, and accepts the next one.
fn hand_over(tmux: &Tmux, to: &str) {
    tmux.write("/exit");
    tmux.shows("/exit");
    tmux.press(&["Enter"]);
    tmux.shows(&format!("Go on in {to}"));
    tmux.press(&["y", "Enter"]);
}

#[test]
fn the_vendors_clis_get_the_prompt_and_each_others_notes() {
    let mut world = World::with_team("");
    world
        .run(&[
            "config",
            "set",
            "--user",
            "engines.order",
            r#"["claude", "gemini"]"#,
        ])
        .ok();
    world.add_task("Chart the tides");
    let model = world.start_model(json!([
        {"user": "^You are Squad.*taking over as coordinator from claude", "turns": [{"text": "Gemini is in charge."}]},
        {"turns": [{"out_of_quota": true}]},
    ]));
    settle_in(&mut world, &model);
    let tmux = world.start_tmux(
        100,
        40,
        "squad-oc manage --engine codex --model small -- '--add $(moon) phases'",
    );
    tmux.shows("(?i)hit your usage limit");
    let first = &model.requests_about("--add $(moon) phases")[0];
    assert!(
        first.model == "small"
            && first.user.starts_with("You are Squad")
            && !first.user.contains("task tool")
    );

    hand_over(&tmux, "claude");
    tmux.shows("(?i)credit balance");
    let notes = model.requests_about("taking over as coordinator from codex");
    let note = notes
        .iter()
        .find(|request| request.system.contains("You are Squad"))
        .unwrap();
    assert!(
        note.user.contains("--add $(moon) phases")
            && note.user.contains("1 queued: Chart the tides")
            && note.model != "small"
    );

    hand_over(&tmux, "gemini");
    tmux.shows("Gemini is in charge");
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
