use std::collections::BTreeMap;

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::recall::team_with;
use crate::support::{World, cases};

pub fn fake_token() -> String {
    format!("ghp_{}", "a1".repeat(18))
}

/// Team files with CRLF, a byte order mark, non-ASCII names and text, and binary content.
pub fn any_files() -> impl Strategy<Value = BTreeMap<String, Vec<u8>>> {
    let text =
        "\u{feff}?([a-z \"\\\\é日🙂]{0,12}(\n|\r\n|\r|\0)?){0,5}".prop_map(String::into_bytes);
    let content = prop_oneof![text, prop::collection::vec(any::<u8>(), 0..40)];
    prop::collection::btree_map(
        "(agents/ada/|log/|é dir/)?[a-zé日]{1,5}\\.(md|bin)",
        content,
        1..8,
    )
}

/// A `config.json` as people leave it.
pub fn any_config() -> impl Strategy<Value = &'static str> {
    prop::sample::select(vec![
        "{\r\n  \"version\": 1,\r\n  \"projectDescription\": \"Café\"\r\n}\r\n",
        "\u{feff}{\"version\":1,\"unknown\":[1.50, {}]}",
        "{\n\t\"version\": 1\n}\n",
    ])
}

/// The text of every file that a command has saved before replacing it.
pub fn backups(world: &World) -> Vec<String> {
    let found = walkdir::WalkDir::new(world.home.join(".squad-oc/backups"))
        .into_iter()
        .flatten();
    found
        .filter_map(|entry| std::fs::read_to_string(entry.path()).ok())
        .collect()
}

fn with_snapshot(snapshot: Value) -> World {
    let world = World::new();
    world.write("../team.json", snapshot.to_string());
    world
}

proptest! {
    #![proptest_config(cases(16))]

    #[test]
    fn export_then_import_restores_every_byte(files in any_files(), config in any_config(), outside: bool) {
        let world = team_with(&[("config.json", config), ("squad.toml", "jobs = 2\r\n")]);
        for (path, bytes) in &files {
            world.write(format!(".squad/{path}"), bytes);
            world.write(format!(".opencode/skills/s/{path}"), bytes);
        }
        let before = world.files();
        if outside {
            world.run(&["externalize"]).ok();
        }
        let other = World::new();
        let snapshot = other.home.join("team.json");
        let snapshot = snapshot.to_str().unwrap();
        world.run(&["export", snapshot]).ok();
        other.run(&["import", snapshot, "--with-host"]).ok();
        prop_assert_eq!(other.files(), before);
        other.run(&["import", snapshot, "--with-host"]).ok().prints("Nothing to change");
    }
}

#[test]
fn a_snapshot_leaves_out_prompts_handoffs_links_and_keys() {
    let world = team_with(&[
        ("traces/spans.jsonl", "PRIVATE"),
        ("comms/note.md", "PRIVATE"),
        ("comms/.gitkeep", ""),
        ("ralph-stop", "PRIVATE"),
    ]);
    world.write(
        "opencode.json",
        json!({ "PRIVATE": fake_token() }).to_string(),
    );
    world.write(".opencode/node_modules/a.js", "PRIVATE");
    world.write("notes.txt", "PRIVATE");
    #[cfg(unix)]
    std::os::unix::fs::symlink("../notes.txt", world.project.join(".squad/link.md")).unwrap();
    world.run(&["export", "--help"]).ok();
    assert!(!world.exists("squad-export.json"));
    for _ in 0..2 {
        world
            .run(&["export"])
            .ok()
            .warns("opencode.json is left out");
    }
    let text = world.read("squad-export.json");
    assert!(!text.contains("PRIVATE"), "{text}");
    let snapshot: Value = serde_json::from_str(&text).unwrap();
    let names: Vec<_> = snapshot["files"].as_object().unwrap().keys().collect();
    assert_eq!(names, ["comms/.gitkeep", "config.json", "team.md"]);
    world
        .run(&["export", "notes.txt"])
        .fails(1, "not a snapshot");
    assert_eq!(world.read("notes.txt"), "PRIVATE");
}

#[test]
fn a_go_snapshot_replaces_files_after_saving_them_and_never_relocates_the_team() {
    let world = with_snapshot(json!({
        "version": 1,
        "config": { "version": 1, "host": "opencode", "linkPath": "/elsewhere" },
        "files": { "team.md": "theirs", "config.json": "{\"externalPath\":\"/elsewhere\"}" },
        "hostFiles": { ".opencode/agents/db.md": "agent", "opencode.json": "{}" },
    }));
    world.write(".squad/team.md", "mine");
    world.write("opencode.json", "{ }");
    world
        .run(&["import", "../team.json"])
        .ok()
        .warns("is saved in");
    assert_eq!(backups(&world), ["mine"]);
    assert!(!world.read(".squad/config.json").contains("elsewhere") && !world.exists(".opencode"));
    world.run(&["import", "../team.json", "--with-host"]).ok();
    assert_eq!(world.read(".opencode/agents/db.md"), "agent");
    assert_eq!(world.read("opencode.json"), "{ }");
}

#[test]
fn a_path_that_leaves_its_folder_stops_the_whole_import() {
    let outside = tempfile::tempdir().unwrap();
    let absolute = outside.path().join("x");
    let bad = [
        ("files", "../x"),
        ("files", absolute.to_str().unwrap()),
        ("files", "a/../../x"),
        ("files", "a\\..\\x"),
        ("files", "./squad.toml"),
        ("files", "squad.toml/"),
        ("files", ".git/config"),
        ("hostFiles", "src/main.rs"),
        ("hostFiles", ".opencode/../.git/hooks/pre-commit"),
    ];
    for (key, path) in bad {
        let mut snapshot =
            json!({ "version": 1, "files": { "a.md": "", "team.md": "" }, "hostFiles": {} });
        snapshot[key][path] = "x".into();
        let world = with_snapshot(snapshot);
        world
            .run(&["import", "../team.json", "--with-host", "--yes"])
            .fails(1, "is not");
        assert!(world.files().is_empty(), "{path}");
    }
    #[cfg(unix)]
    {
        let world = with_snapshot(json!({ "version": 1, "files": { "a.md": "", "log/x": "" } }));
        std::fs::create_dir(world.project.join(".squad")).unwrap();
        std::os::unix::fs::symlink(outside.path(), world.project.join(".squad/log")).unwrap();
        world
            .run(&["import", "../team.json"])
            .fails(1, "symbolic link");
        assert!(world.files().is_empty());
    }
    assert!(!absolute.exists());
}

#[test]
fn what_would_run_by_itself_is_shown_and_needs_a_yes() {
    let world = with_snapshot(json!({
        "version": 1,
        "config": { "otlp": { "endpoint": "collector.invalid" } },
        "files": { "team.md": "", "Squad.TOML": "setup = [\"make one\"]\nchecks = [\"make two\"]" },
        "hostFiles": {
            ".opencode/plugins/hook.js": "",
            "opencode.json": r#"{"mcp":{"a":{"command":["three"]}}}"#,
        },
    }));
    let import = ["import", "../team.json", "--with-host"];
    let refused = world.run(&import).fails(1, "--yes");
    for shown in [
        "collector.invalid",
        "make one",
        "make two",
        "hook.js",
        "three",
    ] {
        assert!(refused.stderr.contains(shown), "{refused}");
    }
    world
        .run(&[&import[..], &["--dry-run", "--yes"]].concat())
        .ok()
        .prints("+setup");
    assert!(world.files().is_empty());
    world.run(&[&import[..], &["--yes"]].concat()).ok();
    assert!(world.exists(".opencode/plugins/hook.js"));
    world.run(&import).ok();
}

#[test]
fn what_is_not_a_snapshot_is_refused() {
    let cases = [
        (json!({ "version": 2, "files": {} }), "newer"),
        (json!({ "name": "x" }), "not a snapshot"),
        (json!({ "version": 1, "files": {} }), "no team files"),
    ];
    for (snapshot, cause) in cases {
        with_snapshot(snapshot)
            .run(&["import", "../team.json"])
            .fails(1, cause);
    }
    let world = World::new();
    let huge = std::fs::File::create(world.project.join("huge.json")).unwrap();
    huge.set_len(65 << 20).unwrap();
    world.run(&["import", "huge.json"]).fails(1, "64 MiB");
}

#[test]
fn a_dash_makes_no_file_of_that_name() {
    let world = crate::recall::team_with(&[]);
    world.run(&["export", "-"]).fails(2, "not to stdout");
    assert!(!world.exists("-"));
}
