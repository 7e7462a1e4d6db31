//! Tasks on each engine's real program, and the choice among engines and models.

mod choice;
mod command;
mod conformance;
mod models;
mod tools;

use serde_json::{Value, json};

use crate::support::World;

fn user_settings(world: &World, text: &str) {
    world.write(world.home.join(".squad-oc/settings.toml"), text);
}

fn add(world: &World, title: &str, flags: &[&str]) {
    let member: &[&str] = if flags.contains(&"--member") {
        &[]
    } else {
        &["--member", "backend"]
    };
    world
        .run(&[&["task", "add", title], member, flags].concat())
        .ok();
}

fn call(tool: &str, args: Value) -> Value {
    json!({"tools": [{"name": tool, "args": args}]})
}

/// Each prompt of the task, as `step engine requested`.
fn asked(world: &World, title: &str) -> Vec<String> {
    let word = |value: &Value| value.as_str().unwrap_or("default").to_owned();
    let line = |prompt: &Value| {
        ["step", "engine", "requested"]
            .map(|key| word(&prompt[key]))
            .join(" ")
    };
    world.task(title)["prompts"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

/// Leaves only the system's programs, and `engines`, on the world's PATH.
fn install_only(world: &mut World, engines: &[&str]) {
    let folder = world.scratch.path().join("bin");
    std::fs::create_dir(&folder).unwrap();
    for name in engines
        .iter()
        .chain(&["node", "git", "bwrap", "sh", "bash", "cat", "touch", "rm"])
    {
        let program = which::which_in(name, Some(&world.env["PATH"]), &world.project).unwrap();
        std::os::unix::fs::symlink(program, folder.join(name)).unwrap();
    }
    world.set_env("PATH", folder);
}
