//! Every command and MCP tool that calls no model, on a new project and on a very large one.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::large;
use crate::measure::median;
use crate::support::{Outcome, World};

const RUNS: usize = 9;
/// Whatever takes longer is run fewer times.
const PATIENCE: Duration = Duration::from_secs(3);

/// A command, and after ` / ` what undoes it, which is not timed.
const COMMANDS: &str = include_str!("commands.txt");

pub fn on_new_and_large() {
    let mut worlds = large::both();
    let _stand_ins = worlds.each_mut().map(|world| {
        world.write(
            "../pack/skills/tidy/SKILL.md",
            "---\nname: tidy\ndescription: Tidies\n---\nTidy up.\n",
        );
        world.write("../project-next-door/team.md", world.read(".squad/team.md"));
        world.start_github()
    });
    println!("\n| Command | New | Large | Memory, new | Memory, large |\n|---|---|---|---|---|");
    let mut failed = false;
    let only = std::env::var("SQUAD_BENCH_ONLY").unwrap_or_default();
    for line in COMMANDS.lines().filter(|line| line.contains(&only)) {
        // The other rows are still worth having.
        failed |= std::panic::catch_unwind(|| time_command(&worlds, line)).is_err();
    }
    let mut clients = worlds.each_ref().map(World::connect_mcp);
    for (tool, arguments) in tool_calls() {
        let [new, large] = clients.each_mut().map(|client| {
            typical(|| {
                let start = Instant::now();
                client.call(tool, arguments.clone());
                start.elapsed()
            })
        });
        println!("| MCP `{tool}` | {new:.1?} | {large:.1?} | | |");
    }
    assert!(!failed, "a command failed");
}

fn time_command(worlds: &[World; 2], line: &str) {
    let (command, undo) = line.split_once(" / ").unwrap_or((line, "version"));
    let [new, large] = worlds
        .each_ref()
        .map(|world| typical(|| timed(world, command, undo)));
    let [small, big] = worlds
        .each_ref()
        .map(|world| megabytes(world, command, undo));
    println!("| `{command}` | {new:.1?} | {large:.1?} | {small:.0} MB | {big:.0} MB |");
}

/// `plan` and `merge` are `task plan` and `task merge`; the case `registry` has `work`.
fn tool_calls() -> [(&'static str, Value); 7] {
    [
        ("list", json!({})),
        ("wait", json!({"ids": [1], "seconds": 0})),
        ("recall", json!({"query": "invoice rounding"})),
        ("decide", json!({"text": "Dates are kept in UTC"})),
        ("join", json!({"name": "bo", "replace": true})),
        ("mail", json!({"action": "read"})),
        ("add", json!({"title": "Another", "window": "bo"})),
    ]
}

/// The median, after one run that fills caches and does not count.
pub fn typical(mut run: impl FnMut() -> Duration) -> Duration {
    run();
    let start = Instant::now();
    let runs = (0..RUNS).take_while(|run| *run == 0 || start.elapsed() < PATIENCE);
    median(runs.map(|_| run()).collect())
}

fn timed(world: &World, command: &str, undo: &str) -> Duration {
    let mut squad = world.squad(&[]);
    squad.args(shlex::split(command).unwrap());
    let took = crate::measure::time(squad);
    run(world, undo);
    took
}

/// The peak resident size of its largest process, by GNU time.
fn megabytes(world: &World, command: &str, undo: &str) -> f64 {
    let mut time = world.command("time");
    time.args(["--format=%M", "squad-oc"])
        .args(shlex::split(command).unwrap());
    let stderr = Outcome::from(time.output().unwrap()).ok().stderr;
    run(world, undo);
    stderr.lines().last().unwrap().parse::<f64>().unwrap() / 1024.0
}

fn run(world: &World, command: &str) {
    let words = shlex::split(command).unwrap();
    world
        .run(&words.iter().map(String::as_str).collect::<Vec<_>>())
        .ok();
}
