//! What each of the coordinator's tool calls waits for.

use serde_json::json;

use crate::measure::{medians, report, time};
use crate::support::World;

pub fn per_call() {
    let world = World::with_team("delegation.mode = 'strict'");
    world.write("db/a.sql", "SELECT 1;\n");
    world.add_task("So that there is a ledger");
    let ask = |event: &str, tool: &str| {
        let input = json!({"file_path": "db/a.sql"});
        let event = json!({"hook_event_name": event, "session_id": "a", "tool_name": tool, "tool_input": input});
        let question = world.home.join("event.json");
        world.write(&question, event.to_string());
        let mut hook = world.squad(&["hook", "claude"]);
        hook.stdin(std::fs::File::open(question).unwrap());
        time(hook)
    };
    // They take turns, so each round's start allows that round's read.
    let [start, read, edit, bare] = medians(
        101,
        [
            &|| ask("SessionStart", ""),
            &|| ask("PreToolUse", "Read"),
            &|| ask("PreToolUse", "Edit"),
            &|| time(world.squad(&["--version"])),
        ],
    );
    for (case, took) in [
        ("a read that is allowed", read),
        ("an edit that is blocked", edit),
        ("the team's state", start),
    ] {
        report(&format!("`hook`: {case}"), took, "`--version`", bare);
    }
}
