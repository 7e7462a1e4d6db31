//! Turns made in real OpenCode 2, held to the calls that the scripted model answered.

use std::path::PathBuf;

use rusqlite::Connection;
use serde_json::{Value, json};

use super::follow::Follower;
use super::{FILE, all_spans, exported, outline};
use crate::support::{Model, OpenCode, Version, World, wait_until};

/// Of each call that the model answers.
const TOKENS: usize = 1050;
const SUMMARY: &str = "## Objective\n- Go on\n## Next Move\n- Answer";

/// A user of either version's server.
struct User {
    server: OpenCode,
    version: Version,
    folder: PathBuf,
}

impl User {
    fn of(world: &mut World, version: Version) -> Self {
        world.use_opencode(version);
        Self {
            server: world.start_opencode(),
            version,
            folder: world.project.clone(),
        }
    }

    fn post(&self, route: &str, body: Value) -> Value {
        let post = |top| (self.server).post(&format!("{top}/session{route}"), &self.folder, body);
        match self.version {
            Version::V1 => post(""),
            Version::V2 => post("/api")["data"].clone(),
        }
    }

    fn begin(&self, mut fields: Value) -> String {
        if self.version == Version::V2 {
            fields["location"] = json!({"directory": self.folder});
        }
        self.post("", fields)["id"].as_str().unwrap().into()
    }

    fn fork(&self, session: &str) -> String {
        let fork = self.post(&format!("/{session}/fork"), json!({}));
        fork["id"].as_str().unwrap().into()
    }

    fn ask(&self, session: &str, text: &str) -> Value {
        self.post(&format!("/{session}/prompt"), json!({"text": text}))
    }

    fn wait(&self, session: &str) {
        let route = format!("/api/experimental/session/{session}/wait");
        self.server.post(&route, &self.folder, json!({}));
    }

    fn say(&self, session: &str, text: &str) {
        if self.version == Version::V1 {
            let parts = json!({"parts": [{"type": "text", "text": text}]});
            self.post(&format!("/{session}/message"), parts);
        } else {
            self.ask(session, text);
            self.wait(session);
        }
    }
}

fn database(world: &World) -> Connection {
    Connection::open(world.home.join(".local/share/opencode/opencode.db")).unwrap()
}

fn calls(spans: &[Value]) -> Vec<&Value> {
    let is_call = |span: &&Value| span["name"] == "gen_ai.chat";
    spans.iter().filter(is_call).collect()
}

/// Both commands have the tokens and the cost of all but `unanswered` of the model's calls.
#[track_caller]
fn each_call_counts_once(world: &World, model: &Model, unanswered: usize) {
    let requests = model.requests();
    let answered = requests.len() - unanswered;
    let fast = requests.iter().filter(|it| it.model == "fast").count();
    let millionths = fast * 1070 + (answered - fast) * 3210;
    let expected = [answered, answered * TOKENS, millionths].map(|figure| figure as f64);

    let (report, spans) = (world.usage(&[]), all_spans(world));
    assert_eq!(report["problems"], json!([]));
    let figure = |pointer| report["total"].pointer(pointer).unwrap().as_f64().unwrap();
    let cost = (figure("/cost") * 1e6).round();
    assert_eq!([figure("/calls"), figure("/tokens/total"), cost], expected);

    let calls = calls(&spans);
    let sum = |key| -> f64 { calls.iter().filter_map(|call| call[key].as_f64()).sum() };
    let tokens = sum("inputTokens") + sum("cacheReadTokens") + sum("outputTokens");
    let cost = (sum("cost") * 1e6).round();
    assert_eq!([calls.len() as f64, tokens, cost], expected);
}

fn rules(world: &World) -> Value {
    let ask = |prompt| json!({"name": "subagent", "args": {"description": "squad-oc help", "prompt": prompt, "agent": "general"}});
    let shell = |command| json!({"tools": [{"name": "shell", "args": {"command": command}}]});
    json!([
        {"model": "fast", "turns": [{"text": "A title"}]},
        {"user": "Next Move", "turns": [{"text": SUMMARY}]},
        {"user": "^delegate", "turns": [{"tools": [ask("right"), ask("left")]}, {"text": "Both are done"}]},
        {"user": "left$", "turns": [shell("exit 3"), {"wait_for": world.home.join("seen"), "text": "It failed"}]},
        {"user": "^blip", "times": 1, "turns": [{"error": {"status": 503, "headers": {"retry-after": "0"}}}]},
        {"user": "^bad key", "turns": [{"error": {"status": 401}}]},
        {"user": "^hang", "turns": [shell("true"), {"hang": true}]},
    ])
}

#[test]
fn each_call_counts_once_in_a_database_that_version_2_made() {
    let mut world = World::with_team("");
    let model = world.start_model(rules(&world));
    let user = User::of(&mut world, Version::V2);
    let mut follower = Follower::start(&world);
    let first = user.begin(json!({}));

    user.ask(&first, "delegate");
    // The subagent's first call is read before the tool that asked it has named it.
    let has_failed = |span: &Value| span["status"] == "ERROR";
    wait_until("a command fails", || {
        follower.spans().iter().any(has_failed)
    });
    world.write(world.home.join("seen"), "");
    user.wait(&first);
    user.post(&format!("/{first}/compact"), json!({}));
    user.wait(&first);
    user.say(&first, "blip");
    user.say(&first, "bad key");
    each_call_counts_once(&world, &model, 2);
    user.ask(&first, "hang");
    let asked = || model.requests_about("hang").len();
    wait_until("the second call hangs", || asked() == 2);
    follower.wait_for("hang");
    world.run(&["traces"]).ok().prints("OPEN");
    each_call_counts_once(&world, &model, 3);
    user.post(&format!("/{first}/interrupt"), json!({}));
    user.wait(&first);

    let fork = user.fork(&first);
    user.say(&fork, "in the fork");
    let parent = user.begin(json!({"title": "squad-oc task 1"}));
    let task = user.begin(json!({"title": "squad-oc task 1", "parentID": parent}));
    user.say(&task, "as a task");
    each_call_counts_once(&world, &model, 3);
    let conversations = world.usage_by("conversation", &[]).into_iter();
    let conversations: Vec<_> = conversations
        .map(|row| row[..first.len()].to_owned())
        .collect();
    assert_eq!(conversations, [task, fork.clone(), first.clone()]);
    let members = world.usage_by("member", &[]);
    assert_eq!(
        members[1..],
        [
            "compaction 1 1050 $0.0032",
            "general 3 3150 $0.0096",
            "title or undone 1 1050 $0.0011"
        ]
    );
    the_traces_show_what_happened(&world);
    follower.wait_for("as a task");
    follower.interrupt();
    assert_eq!(calls(&follower.spans()).len(), model.requests().len() - 3);

    // The call leaves the messages and stays in the total, after it has been traced.
    let undone = user.ask(&fork, "a mistake");
    user.wait(&fork);
    follow_an_undo(&world, &user, &fork, &undone["id"]);
    each_call_counts_once(&world, &model, 3);
    std::fs::remove_dir_all(world.project.join(".squad/traces")).unwrap();
    each_call_counts_once(&world, &model, 3);

    world.set_env("OPENCODE_DB", "opencode-v1.db");
    let old = User::of(&mut world, Version::V1);
    world.env.remove("OPENCODE_DB");
    old.say(&old.begin(json!({"title": "Beside it"})), "in version 1");
    each_call_counts_once(&world, &model, 3);
    a_damaged_row_is_named_each_time_and_hides_no_other(&world, &fork);
}

fn follow_an_undo(world: &World, user: &User, session: &str, message: &Value) {
    world.run(&["traces"]).ok().prints("a mistake");
    let stage = json!({"messageID": message});
    user.post(&format!("/{session}/revert/stage"), stage);
    user.post(&format!("/{session}/revert/commit"), json!({}));
    user.say(session, "put right");
    let members = world.usage_by("member", &[]);
    assert_eq!(members[3], "title or undone 2 2100 $0.0043");
}

fn the_traces_show_what_happened(world: &World) {
    let (rows, spans) = (world.run(&["traces"]).ok().stdout, all_spans(world));
    let status_of = |what| rows.lines().find(|row| row.ends_with(what)).unwrap();
    assert_eq!(rows.lines().count(), 1 + 7, "{rows}");
    assert!(status_of("blip").contains("OK") && status_of("hang").contains("ERROR"));
    assert_eq!(rows.matches("ERROR").count(), 2, "{rows}");
    assert!(!rows.contains("OPEN"), "{rows}");

    let asked = spans.iter().find(|span| span["prompt"] == "delegate");
    let outline = outline(world, &asked.unwrap()["traceId"]);
    let right = "\n tool: subagent\n  subagent: general\n   chat: balanced";
    let left = format!("{right}\n   tool: shell (failed)\n   chat: balanced");
    let rest = outline.replace(&left, "").replacen(right, "", 1);
    let expected = "session: build\n chat: unknown\n chat: balanced\n chat: balanced";
    assert_eq!(rest, expected, "{outline}");
    let export = world.run(&["traces", "--export", "-"]).ok().json();
    assert_eq!(exported(&export).len(), spans.len());
}

fn a_damaged_row_is_named_each_time_and_hides_no_other(world: &World, session: &str) {
    let before = world.usage(&[])["total"]["calls"].as_u64().unwrap();
    let sql = "UPDATE session_message SET data = substr(data, 1, 90) WHERE id =
                 (SELECT max(id) FROM session_message WHERE type = 'assistant' AND session_id = ?)
               RETURNING id";
    let damaged = database(world).query_row(sql, [session], |row| row.get(0));
    let damaged: String = damaged.unwrap();
    for cache in [
        world.home.join(".squad-oc/usage"),
        world.project.join(".squad/traces"),
    ] {
        std::fs::remove_dir_all(cache).unwrap();
    }
    for _ in 0..2 {
        let report = world.run(&["usage", "--json"]).ok().warns(&damaged).json();
        // What was undone can no longer be told from it.
        assert_eq!(report["total"]["calls"], before - 1);
        assert_eq!(report["total"]["unmeasuredCalls"], 1);
        let listed = world.run(&["traces"]).ok().warns(&damaged);
        listed.prints("in the fork").prints("in version 1");
    }
}

#[test]
fn each_call_counts_once_through_an_upgrade_and_with_both_versions_in_use() {
    let mut world = World::with_team("");
    let model = world.start_model(json!([]));
    let old = User::of(&mut world, Version::V1);
    let task = [
        "task",
        "add",
        "Look",
        "--read-only",
        "--member",
        "backend",
        "--run",
    ];
    world.run(&task).ok();
    let sql = "SELECT id, directory FROM session";
    let found = database(&world).query_row(sql, [], |row| row.try_into());
    let (of_task, checkout): (String, String) = found.unwrap();
    let route = format!("/session/{of_task}/fork");
    old.server.post(&route, checkout.as_ref(), json!({}));
    let gone = "PRAGMA foreign_keys = ON; DELETE FROM session WHERE id =";
    let gone = format!("{gone} '{of_task}'");
    database(&world).execute_batch(&gone).unwrap();

    let first = old.begin(json!({"title": "First"}));
    old.say(&first, "before");
    let summarizer = json!({"providerID": "mock", "modelID": "balanced"});
    old.post(&format!("/{first}/summarize"), summarizer);
    old.say(&old.fork(&first), "in an old fork");
    each_call_counts_once(&world, &model, 0);

    let (traced, new) = (world.read(FILE), User::of(&mut world, Version::V2));
    let status = || (new.server).get("/api/experimental/migration/v1", &world.project);
    wait_until("all is copied", || status()["status"] == "completed");
    each_call_counts_once(&world, &model, 0);
    assert_eq!(world.read(FILE), traced);

    new.say(&first, "upgraded");
    new.say(&new.fork(&first), "in a new fork");
    each_call_counts_once(&world, &model, 0);
    old.say(&first, "back again");
    old.say(&old.begin(json!({"title": "Later"})), "only in version 1");
    new.say(&first, "and forth");
    each_call_counts_once(&world, &model, 0);
    let of_first = |row: &String| row.starts_with(&format!("{first} 5 5250 "));
    assert!(world.usage_by("conversation", &[]).iter().any(of_first));

    // Each version deletes only its own copy, and the forks have the rest.
    let gone = format!("PRAGMA foreign_keys = ON; DELETE FROM session_v2 WHERE id = '{first}'");
    database(&world).execute_batch(&gone).unwrap();
    let rows = world.usage(&[])["total"]["calls"].as_u64().unwrap();
    assert_eq!(
        rows as usize,
        model.requests().len() - 1,
        "all but the last"
    );
}
