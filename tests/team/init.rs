use std::process::Stdio;

use serde_json::json;

use super::*;

#[test]
fn a_new_team_has_its_files_and_a_second_init_changes_none() {
    let world = World::new();
    world
        .run(&["init", "-d", "A ferry\nshop"])
        .ok()
        .prints("created .squad/team.md");
    let config: Value = serde_json::from_str(&world.read(".squad/config.json")).unwrap();
    assert_eq!(
        config,
        json!({"version": 1, "host": "opencode", "preset": "default", "projectDescription": "A ferry shop"})
    );
    assert_eq!(
        members(&world, "id"),
        ["lead", "frontend", "backend", "tester"]
    );
    for path in [ROSTER, ".squad/charter.md"] {
        assert!(world.read(path).contains("\nProject: A ferry shop\n"));
    }
    assert!(world.read(".opencode/agents/squad.md").len() <= 6000);

    let before = world.files();
    world
        .run(&["init", "--preset", "solo"])
        .ok()
        .prints("already")
        .warns("only a new roster");
    assert!(world.files() == before);
}

#[test]
fn git_ignores_what_is_made_at_run_time() {
    let world = World::with_repository(&[]);
    world.run(&["init"]).ok();
    world.commit_all("Add a team");
    for path in [
        "traces/spans.jsonl",
        "ralph-status.json",
        "ralph-stop",
        "comms/note.md",
    ] {
        world.write(format!(".squad/{path}"), "");
    }
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    assert!(world.git(&["ls-files"]).contains(".squad/comms/.gitkeep"));
}

#[test]
fn files_that_exist_are_kept_even_without_a_config() {
    let world = World::new();
    let own = [
        (
            ROSTER,
            "## Members\n| Name | Role |\n|-|-|\n| Ada | Security |\n",
        ),
        (".squad/decisions.md", "mine"),
        (".opencode/agents/squad.md", "mine"),
        (".opencode/.gitignore", "mine"),
        ("opencode.jsonc", "// mine\n{}"),
    ];
    own.iter().for_each(|(path, text)| world.write(path, text));
    world.run(&["init", "--preset", "default"]).ok();
    own.iter()
        .for_each(|(path, text)| assert_eq!(world.read(path), *text));
    assert!(!world.exists("opencode.json") && !world.exists(LEAD_AGENT));
    assert_eq!(routed(&world, "XSS in the search box"), "Ada");
}

#[test]
fn an_idle_stdin_is_not_waited_for() {
    let world = World::new();
    let mut child = world
        .squad(&["init"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let _open = child.stdin.take();
    assert!(child.wait().unwrap().success());
}

#[test]
fn each_preset_has_members_that_work_reaches() {
    for (preset, ids, task, member) in [
        (
            "library",
            &["lead", "core", "docs", "tester"][..],
            "Panic on empty input",
            "Core",
        ),
        (
            "cli",
            &["lead", "cli", "docs", "tester"],
            "Add a --quiet flag",
            "CLI",
        ),
        (
            "data",
            &["lead", "data", "analyst", "tester"],
            "Backfill last March",
            "Data",
        ),
        ("solo", &["developer"], "Crash at start", "Developer"),
    ] {
        let world = World::new();
        world.run(&["init", "--preset", preset]).ok();
        assert_eq!(members(&world, "id"), ids);
        assert_eq!(routed(&world, task), member);
    }
    refused(&World::new(), &["init", "--preset", "huge"], 2, "library");
    refused(&World::new(), &["init", "--theme", "space"], 2, "office");
}

#[test]
fn the_global_team_lives_in_the_home_folder() {
    let world = World::new();
    world
        .run(&["upgrade", "--global"])
        .fails(1, "init --global");
    world.run(&["init", "--global"]).ok();
    let skill = world
        .home
        .join(".squad-oc/global/.opencode/skills/squad-team/SKILL.md");
    std::fs::remove_file(&skill).unwrap();
    world.run(&["upgrade", "--global"]).ok();
    assert!(skill.exists() && world.files().is_empty());
}

#[test]
fn an_obstacle_leaves_nothing_half_made() {
    let world = World::new();
    world.write(".opencode/commands", "a file, not a folder");
    refused(&world, &["init"], 1, "commands");
}

#[test]
fn prompts_name_only_commands_that_exist() {
    let world = new_team();
    let mention = regex::Regex::new(r"`squad-oc ((?:task |workflow )?[a-z-]+)([^`]*)`").unwrap();
    let flag = regex::Regex::new(r"--[a-z-]+").unwrap();
    let files = world.files();
    let texts = files.iter().filter(|(path, _)| path.ends_with(".md"));
    let text: String = texts
        .map(|(_, bytes)| String::from_utf8_lossy(bytes))
        .collect();
    let mentions: std::collections::BTreeSet<_> = mention
        .captures_iter(&text)
        .map(|found| found.extract::<2>().1)
        .collect();
    assert!(mentions.len() > 15);
    for [command, rest] in mentions {
        let args: Vec<&str> = command.split(' ').chain(["--help"]).collect();
        flag.find_iter(rest)
            .fold(world.run(&args).ok(), |help, flag| {
                help.prints(flag.as_str())
            });
    }
}
