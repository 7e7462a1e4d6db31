//! The log file, and `SQUAD_OC_LOG`.

use crate::support::{World, wait_until};

const LOG: &str = "../home/.squad-oc/logs/squad-oc.log";
const OLDER_LOG: &str = "../home/.squad-oc/logs/squad-oc.old.log";

#[test]
fn a_background_runner_logs_the_error_that_nobody_sees() {
    let world = World::with_team("");
    let settings = "engines.order = ['mine']\nengines.commands.mine.run = ['no-such-program']";
    world.write("../home/.squad-oc/settings.toml", settings);
    world.add_task("Anything");
    world.run(&["task", "run", "--detach", "--no-sandbox"]).ok();
    wait_until("the runner has logged its error", || {
        world.read(LOG).contains("`no-such-program` was not found")
    });
    let log = world.read(LOG);
    let start = log.lines().find(|line| line.contains("--in-background"));
    let start = start.unwrap_or_else(|| panic!("{log}"));
    assert!(start.contains(env!("CARGO_PKG_VERSION")), "{log}");
    let process = start.split(' ').next().unwrap();
    let mut own = log.lines().filter(|line| line.starts_with(process));
    assert!(own.any(|line| line.contains("no-such-program")), "{log}");
}

#[test]
fn the_log_is_private_and_has_warnings_and_errors_but_no_prompt_or_secret() {
    let mut world = World::with_team("");
    world.set_env("DEPLOY_TOKEN", "hunter2-hunter2");
    world.write("prompt", " ");
    let both = ["run", "--prompt", "My plan", "--file", "prompt"];
    world.run(&both).fails(2, "the prompt is empty");
    let token = format!("ghp_{}", "A1b2".repeat(9));
    let file = format!("hunter2-hunter2 {token}\n[1] forged");
    world.run(&["run", "--file", &file]).fails(1, "no file");

    let log = world.read(LOG);
    for wanted in [
        ": run --prompt --file\n",
        "WARN squad_oc::ui: --file is given",
        "ERROR squad_oc::ui: the prompt is empty",
        "there is no file [redacted] [redacted]\n    [1] forged",
    ] {
        assert!(log.contains(wanted), "no {wanted:?} in {log}");
    }
    assert!(!log.contains("My plan"), "{log}");
    #[cfg(unix)]
    {
        let metadata = world.project.join(LOG).metadata().unwrap();
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&metadata) & 0o777,
            0o600
        );
    }
}

#[test]
fn a_full_log_replaces_the_older_one() {
    let world = World::with_team("");
    world.write(OLDER_LOG, "oldest\n");
    world.write(LOG, "older\n".repeat(200_000));
    world.run(&["task", "retry", "7"]).fails(1, "7");
    assert!(world.read(OLDER_LOG).starts_with("older\n"));
    let log = world.read(LOG);
    assert!(log.len() < 2000 && log.contains("ERROR"), "{log}");
}

#[test]
fn a_log_that_cannot_be_written_only_warns() {
    let world = World::with_team("");
    world.write(
        "../home/.squad-oc/logs",
        "a file where the folder should be",
    );
    let added = world.run(&["task", "add", "Anything"]);
    added.ok().warns("there will be no log file");
}

#[test]
fn commands_that_only_read_keep_no_log() {
    let world = World::with_team("");
    for line in [
        "status",
        "task list",
        "config list",
        "workflow run retro --dry-run",
    ] {
        world.run(&Vec::from_iter(line.split(' '))).ok();
    }
    world.run(&["task", "show", "7"]).fails(1, "7");
    assert!(!world.exists("../home/.squad-oc/logs"));
}

#[test]
fn the_variable_logs_any_command_to_stderr() {
    let mut world = World::new();
    assert_eq!(world.run(&["version"]).ok().stderr, "");
    world.set_env("SQUAD_OC_LOG", "debug");
    let version = world.run(&["version", "--json"]).ok();
    assert!(version.warns(": version --json").json()["version"].is_string());
    let failed = world.run(&["status"]).fails(1, "there is no team");
    assert_eq!(failed.stderr.matches("there is no team").count(), 1);
    assert!(!world.exists(LOG));

    world.set_env("SQUAD_OC_LOG", "squad_oc::runner=debug");
    assert_eq!(world.run(&["version"]).ok().stderr, "");
    for bad in ["debgu", "squad_oc=loud", "=trace", "squad_oc="] {
        world.set_env("SQUAD_OC_LOG", bad);
        let cause = format!("cannot use `{bad}` in SQUAD_OC_LOG");
        world.run(&["version"]).fails(2, &cause);
    }
}
