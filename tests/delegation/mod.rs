//! `mcp install`, and the hook that makes the coordinator delegate.

#[cfg(target_os = "linux")]
mod in_claude;
#[cfg(target_os = "linux")]
mod in_opencode;
mod install;
mod rules;

use serde_json::{Value, json};

use crate::support::World;

const BLOCKED: &str = "squad-oc blocked this";
const ADVISED: &str = "squad-oc suggests";
const FILES: [&str; 4] = ["db/a.sql", "db/b.sql", "db/c.sql", "db/d.sql"];

/// A default team whose tasks go to Claude Code, with four of Backend's files of 100 tokens each.
fn team(mode: &str) -> World {
    let world = World::with_team("");
    for file in FILES {
        world.write(file, format!("{:400}", format!("-- inside {file}")));
    }
    world.write(
        world.home.join(".squad-oc/settings.toml"),
        "engines.order = ['claude']",
    );
    set_mode(&world, mode);
    world
}

fn set_mode(world: &World, mode: &str) {
    world.run(&["config", "set", "delegation.mode", mode]).ok();
}

/// The detail of `doctor`'s row with this name, after its level.
#[cfg(target_os = "linux")]
fn finding(world: &World, name: &str) -> String {
    let report = world.run(&["doctor", "--json"]).json();
    let mut rows = report["checks"].as_array().unwrap().iter();
    let row = rows.find(|row| row["name"] == name);
    let row = row.unwrap_or_else(|| panic!("no {name} in {report:#}"));
    format!("{}: {}", row["level"], row["detail"]).replace('"', "")
}

/// One turn of the scripted model, with one call.
#[cfg(target_os = "linux")]
fn call(tool: &str, args: Value) -> Value {
    json!({"tools": [{"name": tool, "args": args}]})
}
