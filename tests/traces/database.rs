//! Databases in states that real OpenCode cannot be brought into on demand.

use std::path::Path;

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::follow::Follower;
use super::{FILE, all_spans, line};
use crate::support::{Outcome, World, wait_until};

const PATH: &str = ".local/share/opencode/opencode.db";

struct Stored(Connection);

impl Stored {
    fn at(path: &Path) -> Self {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        let stored = Self(Connection::open(path).unwrap());
        stored.run(
            "PRAGMA synchronous = OFF;
             CREATE TABLE session (id TEXT PRIMARY KEY, parent_id, directory, title, time_created, time_updated);
             CREATE TABLE message (id TEXT PRIMARY KEY, session_id, time_created, time_updated, data);
             CREATE TABLE part (id TEXT PRIMARY KEY, message_id, data);",
        );
        stored
    }

    fn run(&self, sql: &str) {
        self.0.execute_batch(sql).unwrap();
    }

    fn session(&self, id: &str, folder: &Path, created: i64) {
        let sql = "INSERT INTO session VALUES (?1, NULL, ?2, ?1, ?3, ?3)";
        let values = params![id, folder.to_str(), created];
        self.0.execute(sql, values).unwrap();
    }

    /// A turn of one call, which uses `tokens`.
    fn turn(&self, session: &str, at: i64, tokens: u64) {
        let id = format!("{session}-{at}");
        let reply = json!({
            "role": "assistant", "parentID": id, "mode": "build", "providerID": "p", "modelID": "m",
            "time": {"created": at + 1, "completed": at + 2}, "finish": "stop", "cost": 0,
            "tokens": {"input": tokens, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}},
        });
        let sql = "INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4)";
        for (id, at, data) in [
            (id.clone(), at, json!({"role": "user"})),
            (id + "r", at + 1, reply),
        ] {
            self.0
                .execute(sql, params![id, session, at, data.to_string()])
                .unwrap();
        }
    }
}

fn team() -> (World, Stored) {
    let world = World::with_team("");
    let stored = Stored::at(&world.home.join(PATH));
    (world, stored)
}

fn tokens(world: &World) -> u64 {
    let count = |span: &Value| span["inputTokens"].as_u64();
    all_spans(world).iter().filter_map(count).sum()
}

#[test]
fn only_this_project_and_its_checkouts_are_read() {
    let (world, stored) = team();
    world.git(&["worktree", "add", "--quiet", "../other-branch"]);
    world.git(&["init", "--quiet", "vendor/library"]);
    world.write("packages/own-team/.squad/team.md", "");
    let folders = [
        "project",
        "project/src/since-deleted",
        "other-branch",
        "project-2",
        "project/vendor/library",
        "project/packages/own-team/src",
        "",
    ];
    for (number, folder) in folders.iter().enumerate() {
        let id = number.to_string();
        stored.session(&id, &world.project.with_file_name(folder), 0);
        stored.turn(&id, 10, 1 << number);
    }
    let database = std::fs::read(world.home.join(PATH)).unwrap();
    let together = [(); 4].map(|()| world.spawn(&["traces"]));
    together
        .into_iter()
        .for_each(|one| drop(Outcome::of(one).ok()));
    assert_eq!(tokens(&world), 0b111);
    assert_eq!(world.read(FILE).lines().count(), 6);
    assert!(database == std::fs::read(world.home.join(PATH)).unwrap());
    let status = world.git(&[
        "status",
        "--porcelain",
        "--untracked-files",
        ".squad/traces",
    ]);
    assert_eq!(status, "");
}

#[test]
fn a_call_is_counted_once_whatever_is_forked_deleted_or_damaged() {
    let (world, stored) = team();
    for (id, created) in [("first", 0), ("fork", 100), ("orphan", 300), ("twin", 400)] {
        stored.session(id, &world.project, created);
    }
    for (session, at, tokens) in [("first", 10, 100), ("fork", 10, 100), ("fork", 110, 50)] {
        stored.turn(session, at, tokens);
    }
    assert_eq!(tokens(&world), 150);
    // Two forks of a session that was deleted before it was ever read.
    stored.turn("orphan", 210, 1000);
    stored.turn("twin", 210, 1000);
    assert_eq!(tokens(&world), 1150);
    // New rows take the numbers of deleted ones.
    stored.run("DELETE FROM message WHERE session_id != 'first'");
    stored.turn("first", 500, 7);
    assert_eq!(tokens(&world), 1157);

    let before = world.read(FILE);
    world.write(".squad/traces/index-2.db", "damaged ".repeat(1000));
    world
        .run(&["traces"])
        .ok()
        .warns("index-2.db, so it was made again");
    assert_eq!((tokens(&world), world.read(FILE)), (1157, before));
    // Rows that have been read are not read again.
    stored.run("UPDATE message SET data = '{}' WHERE time_created < 500");
    stored.turn("first", 600, 3);
    assert_eq!(tokens(&world), 1160);
}

#[test]
fn a_call_that_is_completed_late_is_counted_and_one_that_never_is_fails() {
    let (world, stored) = team();
    let now = jiff::Timestamp::now().as_millisecond();
    for (id, at, tokens) in [("killed", 10, 5), ("running", now, 70)] {
        stored.session(id, &world.project, 0);
        stored.turn(id, at, tokens);
    }
    stored.run("UPDATE message SET data = json_remove(data, '$.time.completed')");
    assert_eq!(tokens(&world), 5);
    let listed = world.run(&["traces"]).ok();
    listed.prints("ERROR").prints("OPEN");
    stored.run("UPDATE message SET data = json_set(data, '$.time.completed', time_created + 9) WHERE session_id = 'running'");
    assert_eq!(tokens(&world), 75);
    assert!(!world.run(&["traces"]).ok().stdout.contains("OPEN"));
}

#[test]
fn calls_that_the_go_tool_recorded_are_not_counted_again() {
    let (world, stored) = team();
    for (id, created) in [("named", 0), ("unnamed", 0), ("fork", 100)] {
        stored.session(id, &world.project, created);
    }
    for (session, at, tokens) in [
        ("named", 10, 1),
        ("unnamed", 20, 10),
        ("unnamed", 30, 100),
        ("fork", 10, 1),
    ] {
        stored.turn(session, at, tokens);
    }
    let named = json!({"sessionId": "named", "messageId": "named-10r", "inputTokens": 1});
    let unnamed = json!({"sessionId": "unnamed", "inputTokens": 10});
    let lines = [line(1, 2, [0, 1], named), line(2, 2, [0, 1], unnamed)];
    world.write(FILE, lines.join("\n"));
    assert_eq!(tokens(&world), 111);
    #[cfg(unix)]
    {
        let permissions = world.project.join(FILE).metadata().unwrap().permissions();
        assert_eq!(
            std::os::unix::fs::PermissionsExt::mode(&permissions) & 0o77,
            0
        );
    }
}

#[test]
fn a_database_that_cannot_be_read_is_named_and_hides_no_other_trace() {
    let (mut world, stored) = team();
    for id in ["changed", "sound"] {
        stored.session(id, &world.project, 0);
        stored.turn(id, 10, 4321);
    }
    stored.run(
        "UPDATE message SET data = json_remove(data, '$.tokens') WHERE session_id = 'changed'",
    );
    stored.turn("changed", 20, 765);
    stored.run("INSERT INTO part VALUES ('torn', 'sound-10r', '{')");
    stored.run("INSERT INTO session VALUES ('nowhere', NULL, NULL, '', 0, 0)");
    for _ in 0..2 {
        let listed = world.run(&["traces"]).ok().prints("4321").prints("765");
        let listed = listed
            .warns("row changed-10r of `message`")
            .warns("no `tokens`");
        let listed = listed
            .warns("row torn of `part`")
            .warns("row nowhere of `session`");
        listed.warns("update squad-oc");
    }
    stored.run("DELETE FROM part; DELETE FROM session WHERE id != 'sound'");
    assert_eq!(world.run(&["traces"]).ok().stderr, "");
    stored.run("ALTER TABLE message RENAME data TO body");
    let listed = world.run(&["traces"]).ok().prints("4321");
    listed.warns("`message` has no column `data`");
    let mut follower = Follower::start(&world);
    wait_until("it follows", || !follower.spans().is_empty());
    let second = Stored::at(&world.home.join(PATH).with_file_name("opencode-v1.db"));
    second.session("second", &world.project, 0);
    second.run(r#"INSERT INTO part VALUES ('p', 'second-30', '{"type":"text","text":"beside"}')"#);
    second.turn("second", 30, 10_000);
    follower.wait_for("beside");
    follower.interrupt();

    let other = Stored::at(&world.project.join("kept/here.db"));
    other.session("other", &world.project, 0);
    other.turn("other", 50, 1000);
    world.write(".squad/config.json", r#"{"opencode_db": "kept/here.db"}"#);
    assert_eq!(tokens(&world), 4321 + 765 + 10_000 + 1000);
    world.write(
        world.home.join("data/opencode/notes.txt"),
        "text ".repeat(100),
    );
    world.set_env("XDG_DATA_HOME", world.home.join("data"));
    for (name, cause) in [
        ("absent.db", "absent.db, which is no file"),
        (":memory:", "only OpenCode itself"),
        ("notes.txt", "not a database"),
    ] {
        world.set_env("OPENCODE_DB", name);
        world.run(&["traces"]).ok().warns(cause).prints("4321");
    }
}

#[cfg(unix)]
#[test]
fn nothing_is_written_through_a_link() {
    let (world, stored) = team();
    stored.session("one", &world.project, 0);
    stored.turn("one", 10, 1);
    world.write(".squad/traces/.gitignore", "");
    let before = world.read("README.md");
    std::os::unix::fs::symlink("../../README.md", world.project.join(FILE)).unwrap();
    world.run(&["traces"]).fails(1, "symbolic link");
    assert_eq!(world.read("README.md"), before);
}
