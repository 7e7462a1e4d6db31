//! The hook's decisions, asked for as Claude Code asks.

use std::io::Write;
use std::process::{Child, Command, Stdio};

use super::*;
use crate::support::Outcome;

fn start(mut hook: Command, question: &[u8]) -> Child {
    hook.stdin(Stdio::piped());
    let hook = hook.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = hook.spawn().unwrap();
    child.stdin.take().unwrap().write_all(question).unwrap();
    child
}

fn hook(world: &World) -> Command {
    world.squad(&["hook", "claude"])
}

fn event(name: &str, tool: &str, input: Value) -> Value {
    json!({"hook_event_name": name, "session_id": "../one", "tool_name": tool, "tool_input": input})
}

fn ask(hook: Command, event: &Value) -> String {
    let outcome = Outcome::of(start(hook, event.to_string().as_bytes())).ok();
    assert_eq!(outcome.stderr, "");
    outcome.stdout
}

fn before(world: &World, tool: &str, input: Value) -> String {
    ask(hook(world), &event("PreToolUse", tool, input))
}

fn after(world: &World, tool: &str, input: Value) {
    assert_eq!(ask(hook(world), &event("PostToolUse", tool, input)), "");
}

fn read(world: &World, file: &str) -> String {
    before(world, "Read", json!({ "file_path": file }))
}

fn edit(world: &World, file: &str) -> String {
    before(world, "Write", json!({ "file_path": file }))
}

fn fourth_read(world: &World) -> String {
    let [first @ .., fourth] = FILES.map(|file| read(world, file));
    assert_eq!(first, ["", "", ""]);
    fourth
}

fn counts(world: &World) -> Value {
    world.run(&["usage", "--json"]).ok().json()["delegation"].take()
}

#[test]
fn advice_names_the_owner_and_the_saving_and_is_counted_once() {
    let world = team("advisory");
    let advice = fourth_read(&world);
    for part in [ADVISED, "Backend", "read_only", "about 400 tokens"] {
        assert!(advice.contains(part), "{advice}");
    }
    assert!(!advice.contains("permissionDecision"), "{advice}");
    let more = FILES.map(|file| read(&world, file).is_empty());
    assert_eq!(more, [true, true, false, true]);
    assert_eq!(edit(&world, "db/a.sql"), "");

    let command = json!({"command": "cd db && squad-oc task add 'Read them' --detach"});
    after(&world, "Bash", command);
    after(&world, "Agent", json!({}));
    assert!(fourth_read(&world).contains(ADVISED));
    ask(hook(&world), &event("UserPromptSubmit", "", json!({})));
    assert!(before(&world, "WebSearch", json!({})).contains("Agent tool"));
    assert_eq!(counts(&world), json!({"made": 3, "taken": 1, "blocked": 0}));
    world
        .run(&["usage"])
        .ok()
        .prints("3 suggestions made, 1 taken");
}

#[test]
fn strict_blocks_the_members_work_and_leaves_the_coordinator_its_own() {
    let world = team("strict");
    world
        .run(&["config", "set", "engine_for.kind.code", "codex"])
        .ok();
    let blocked = edit(&world, "db/new/e.sql");
    for part in [BLOCKED, "\"deny\"", "Backend, on codex", "mcp__squad__add"] {
        assert!(blocked.contains(part), "{blocked}");
    }
    for file in [".squad/squad.toml", ".squad/../README.md"] {
        assert!(edit(&world, file).contains(BLOCKED), "{file}");
    }
    assert!(before(&world, "WebFetch", json!({})).contains(BLOCKED));
    assert!(fourth_read(&world).contains(BLOCKED));
    let shell = |command: &str| before(&world, "Bash", json!({ "command": command }));
    assert!(shell("head -n 5 'db/a.sql' | wc").contains(BLOCKED));
    for command in [
        "git status",
        "cat missing",
        "cat ../home/.gitconfig > db/a.sql",
        "'",
    ] {
        assert_eq!(shell(command), "", "{command}");
    }
    for file in [".squad/routing.md", "../home/notes.txt", "db"] {
        assert_eq!([read(&world, file), edit(&world, file)], ["", ""], "{file}");
    }
    set_mode(&world, "off");
    assert_eq!([read(&world, FILES[0]), edit(&world, FILES[0])], ["", ""]);
}

#[test]
fn reads_made_together_are_all_counted() {
    let world = team("strict");
    let question = event("PreToolUse", "Read", json!({"file_path": FILES[0]})).to_string();
    let hooks: Vec<_> = (0..16)
        .map(|_| start(hook(&world), question.as_bytes()))
        .collect();
    let answers = hooks.into_iter().map(|hook| Outcome::of(hook).ok().stdout);
    assert_eq!(answers.filter(String::is_empty).count(), 3);
    assert_eq!(
        counts(&world),
        json!({"made": 1, "taken": 0, "blocked": 13})
    );
}

#[test]
fn no_worker_is_blocked() {
    let world = team("strict");
    let mut editing = event("PreToolUse", "Edit", json!({"file_path": FILES[0]}));
    let mut of_a_task = hook(&world);
    of_a_task.env("SQUAD_OC_WORKER", "1");
    assert_eq!(ask(of_a_task, &editing), "");

    world.commit_all("Add the team");
    let window = world.run(&["window", "join", "Ana", "--json"]).ok().json();
    let mut in_its_checkout = hook(&world);
    in_its_checkout.current_dir(window["checkout"].as_str().unwrap());
    assert_eq!(ask(in_its_checkout, &editing), "");
    let mut plugin = world.squad(&["hook", "opencode"]);
    plugin.current_dir(window["checkout"].as_str().unwrap());
    assert!(ask(plugin, &json!({"event": "load"})).contains("backend"));
    after(&world, "mcp__squad__join", json!({"name": "Ana"}));
    assert!(ask(hook(&world), &editing).contains(BLOCKED));
    world.run(&["task", "add", "Tidy", "--window", "ana"]).ok();
    assert_eq!(ask(hook(&world), &editing), "");

    for command in ["window join --replace ana", "window ack 1 --as ana"] {
        let input = json!({"command": format!("squad-oc {command}")});
        let mut ran = event("PostToolUse", "Bash", input);
        ran["session_id"] = command.into();
        editing["session_id"] = command.into();
        ask(hook(&world), &ran);
        assert_eq!(ask(hook(&world), &editing), "", "{command}");
    }

    editing["session_id"] = "another".into();
    assert!(ask(hook(&world), &editing).contains(BLOCKED));
    let mut named = hook(&world);
    named.env("SQUAD_OC_WINDOW", "ana");
    assert_eq!(ask(named, &editing), "");
    editing["agent_id"] = "a subagent".into();
    assert_eq!(ask(hook(&world), &editing), "");
}

#[test]
fn nothing_is_blocked_with_nobody_to_delegate_to() {
    let changes: [fn(&mut World); 4] = [
        |world| world.set_env("PATH", ""),
        |world| world.write(".squad/team.md", "## Members\n| Name | Role |\n|-|-|\n"),
        |world| {
            _ = world
                .run(&["config", "set", "limits.day_prompts", "0"])
                .ok();
        },
        |world| std::fs::remove_dir_all(world.project.join(".squad")).unwrap(),
    ];
    for change in changes {
        let mut world = team("strict");
        change(&mut world);
        assert_eq!([fourth_read(&world), edit(&world, FILES[0])], ["", ""]);
    }
}

#[test]
fn the_state_has_the_members_and_the_open_tasks() {
    let world = team("strict");
    let state = || ask(hook(&world), &event("SessionStart", "", json!({})));
    assert!(state().contains("No task is open"));
    world.add_task("Round the refunds");
    assert!(fourth_read(&world).contains(BLOCKED));
    let state = state();
    for part in ["`backend`", "1 queued: Round the refunds", "is strict"] {
        assert!(state.contains(part), "{state}");
    }
    assert_eq!(read(&world, FILES[0]), "");
}

/// Exit code 2 would make Claude Code block the tool.
#[test]
fn bad_input_or_settings_exit_1() {
    let world = team("strict");
    for question in [&b""[..], b"[]", b"{\"hook_event_name\": 1}", b"\xff"] {
        Outcome::of(start(hook(&world), question)).fails(1, "does not hold a hook's event");
    }
    assert_eq!(ask(hook(&world), &event("Stop", "", json!(null))), "");
    assert_eq!(before(&world, "Read", json!([1])), "");
    world.write(".squad/squad.toml", "delegation.mode = 'firm'");
    let question = event("SessionStart", "", json!({})).to_string();
    Outcome::of(start(hook(&world), question.as_bytes())).fails(1, "`strict`");
}
