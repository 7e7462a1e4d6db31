//! What is particular to Windows: `cmd`, npm's shims, long paths and process trees.
#![cfg(windows)]

use crate::support::{World, wait_until};

/// Puts `name.cmd` first on PATH, as npm would.
fn shim(world: &mut World, name: &str, script: &str) {
    let folder = world.home.join("npm global");
    let script = format!("@echo off\n{script}\n").replace('\n', "\r\n");
    world.write(folder.join(name).with_extension("cmd"), script);
    let rest = std::env::split_paths(&world.env["PATH"]);
    let path = std::env::join_paths(std::iter::once(folder).chain(rest));
    world.set_env("PATH", path.unwrap());
}

/// A team whose engine is a pair of shims: one adds `made.txt`, the other approves.
fn team(policy: &str) -> World {
    let mut world = World::with_team(policy);
    shim(&mut world, "worker", "echo two words> made.txt");
    let approval = "echo ```json\necho {\"verdict\": \"approve\"}\necho ```";
    shim(&mut world, "judge", approval);
    world.write(
        "../home/.squad-oc/settings.toml",
        "engines.order = ['mine']\nengines.commands.mine = { run = ['worker'], read_only = ['judge'] }",
    );
    world.add_task("Make a file");
    world
}

#[test]
fn a_program_that_npm_installed_is_found() {
    let mut world = World::new();
    shim(&mut world, "opencode", "echo 0.0.7");
    world.run(&["init", "--preset", "default"]).ok();
    world.run(&["doctor"]).prints("0.0.7 is untested");
}

#[test]
fn a_team_can_live_deeper_than_260_characters() {
    let world = World::new();
    let folder = format!("{}/{}", "a".repeat(120), "b".repeat(120));
    let skill = format!(".opencode/skills/{folder}/SKILL.md");
    world.write(format!("../pack/{skill}"), "deep");
    world.run(&["init", "--preset", "default"]).ok();
    world.run(&["pack", "../pack"]).ok();
    assert_eq!(world.read(skill), "deep");
}

#[test]
fn a_task_needs_consent_to_go_without_a_sandbox_and_leaves_no_process() {
    let check = "start /b ping -n 600 127.0.0.1\nif not exist \"made.txt\" exit 1";
    let world = team(&format!("checks = ['''{check}''']"));
    world.run(&["task", "run"]).fails(1, "--no-sandbox");
    world.run(&["task", "run", "--no-sandbox"]).ok();
    world.expect_task("Make a file", "ready", 1, "");
    wait_until("every process has ended", || world.processes().is_empty());
    world.run(&["task", "merge", "1", "--no-sandbox"]).ok();
    assert_eq!(world.read("made.txt").trim(), "two words");
}

#[test]
fn a_checks_second_line_can_fail_it() {
    let world = team("checks = [\"echo first\\nexit 7\"]");
    world
        .run(&["task", "run", "--no-sandbox"])
        .fails(1, "exit code 7");
}

#[test]
fn a_detached_runner_lets_go_of_our_output_and_can_be_stopped() {
    let mut world = team("checks = ['exit 0']");
    let endless = "echo yes> \"%USERPROFILE%\\began\"\nping -n 600 127.0.0.1";
    shim(&mut world, "worker", endless);
    world.run(&["task", "run", "--no-sandbox", "--detach"]).ok();
    wait_until("the worker runs", || world.exists("../home/began"));
    assert!(!world.processes().is_empty());
    world.run(&["task", "stop", "--all"]).ok();
    wait_until("every process has ended", || world.processes().is_empty());
}
