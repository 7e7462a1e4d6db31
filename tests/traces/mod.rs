//! `traces`, on files of spans. The tests of `run` and of tasks show how they come to be written.

mod database;
mod follow;
mod opencode;
mod opencode_2;
mod push;
mod receiver;

use serde_json::{Value, json};

use crate::support::World;

const FILE: &str = ".squad/traces/spans.jsonl";

fn team_with(lines: &[String]) -> World {
    let world = World::new();
    world.run(&["init", "--preset", "default"]).ok();
    world.write(FILE, lines.join("\n") + "\n");
    world
}

/// Span 1 is a trace's root. `minutes` are its start and end.
fn line(trace: u32, span: u32, minutes: [u32; 2], fields: Value) -> String {
    let [start, end] = minutes.map(|minute| format!("2026-03-01T10:{minute:02}:00+01:00"));
    let mut line = json!({
        "name": if span == 1 { "squad-oc.task" } else { "gen_ai.chat" },
        "traceId": format!("{trace:08x}").repeat(4),
        "spanId": format!("{span:016x}"),
        "parentSpanId": if span == 1 { String::new() } else { format!("{:016x}", 1) },
        "start": start, "end": end, "status": "OK", "attributes": null,
    });
    line.as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    line.to_string()
}

fn all_spans(world: &World) -> Vec<Value> {
    let spans = world.run(&["traces", "--json", "--last", "0"]).ok().json();
    spans.as_array().unwrap().clone()
}

/// A trace's rows, each indented by its depth.
fn outline(world: &World, trace: &Value) -> String {
    let shown = world.run(&["traces", "show", trace.as_str().unwrap(), "--json"]);
    let shown = shown.ok().json();
    let rows = shown["rows"].as_array().unwrap().iter().map(|row| {
        let indent = " ".repeat(row["depth"].as_u64().unwrap() as usize);
        let note = if row["failed"] == true {
            " (failed)"
        } else {
            ""
        };
        format!("{indent}{}{note}", row["label"].as_str().unwrap())
    });
    rows.collect::<Vec<_>>().join("\n")
}

fn exported(document: &Value) -> &Vec<Value> {
    document["resourceSpans"][0]["scopeSpans"][0]["spans"]
        .as_array()
        .unwrap()
}

fn attribute<'a>(span: &'a Value, key: &str) -> &'a Value {
    let mut attributes = span["attributes"].as_array().unwrap().iter();
    attributes
        .find(|entry| entry["key"] == key)
        .map_or(&Value::Null, |entry| &entry["value"])
}

#[test]
fn no_traces_is_an_empty_result() {
    let world = World::new();
    world.run(&["traces"]).fails(1, "squad-oc init");
    world.run(&["init", "--preset", "default"]).ok();
    world.run(&["traces"]).ok().warns("No traces yet");
    assert_eq!(
        world.run(&["traces", "--json", "--export"]).ok().stdout,
        "[]\n"
    );
    assert!(exported(&serde_json::from_str(&world.read("squad-traces.json")).unwrap()).is_empty());
}

#[test]
fn the_export_follows_the_conventions_and_holds_no_message_text() {
    let call = json!({
        "provider": "claude", "model": "big", "agent": "lead", "sessionId": "ses_1", "cost": 0.25,
        "inputTokens": 10, "cacheReadTokens": 200, "cacheWriteTokens": 3000, "outputTokens": 5, "reasoningTokens": 70,
        "prompt": "private words", "completion": "private words", "attributes": {"finish_reason": "stop"},
    });
    let tool = json!({"name": "gen_ai.execute_tool", "attributes": {"gen_ai.tool.name": "bash"}});
    let step = json!({"name": "squad-oc.work", "attributes": {"agent": "lead"}});
    let failed = json!({"status": "ERROR", "attributes": {"error.message": "private words"}});
    let world = team_with(&[
        line(7, 2, [1, 2], step),
        line(7, 3, [2, 3], call),
        line(7, 4, [3, 4], tool),
        line(7, 1, [0, 5], failed),
    ]);
    let listed = world
        .run(&["traces", "--export", "out/t.json", "--json"])
        .ok();
    assert_eq!(
        listed.warns("1 trace (4 spans)").json()[1]["prompt"],
        "private words"
    );
    let text = world.read("out/t.json");
    assert_eq!(world.run(&["traces", "--export", "-"]).ok().stdout, text);
    assert!(!text.contains("private words"));

    let document = serde_json::from_str(&text).unwrap();
    let spans = exported(&document);
    let names: Vec<_> = spans.iter().map(|span| &span["name"]).collect();
    assert_eq!(
        names,
        [
            "invoke_workflow squad-oc.task",
            "invoke_agent lead",
            "chat big",
            "execute_tool bash"
        ]
    );
    let (root, chat) = (&spans[0], &spans[2]);
    assert_eq!(root["traceId"], "00000007".repeat(4));
    assert_eq!(root["startTimeUnixNano"], "1772355600000000000");
    assert_eq!(
        (&root["status"]["code"], &root["kind"], &chat["kind"]),
        (&json!(2), &json!(1), &json!(3))
    );
    assert!(attribute(root, "error.type").is_object());
    assert_eq!(chat["parentSpanId"], root["spanId"]);
    for (key, value) in [
        ("operation.name", json!({"stringValue": "chat"})),
        ("provider.name", json!({"stringValue": "anthropic"})),
        ("request.model", json!({"stringValue": "big"})),
        ("response.model", json!({"stringValue": "big"})),
        (
            "usage.cache_write.input_tokens",
            json!({"intValue": "3000"}),
        ),
        (
            "usage.cache_creation.input_tokens",
            json!({"intValue": "3000"}),
        ),
        ("conversation.id", json!({"stringValue": "ses_1"})),
        ("usage.input_tokens", json!({"intValue": "3210"})),
        ("usage.output_tokens", json!({"intValue": "75"})),
        ("usage.cost", json!({"doubleValue": 0.25})),
        (
            "response.finish_reasons",
            json!({"arrayValue": {"values": [{"stringValue": "stop"}]}}),
        ),
    ] {
        assert_eq!(attribute(chat, &format!("gen_ai.{key}")), &value, "{key}");
    }
    world
        .run(&["traces", "--export", FILE])
        .fails(2, "replace the spans");
    world
        .run(&["traces", "--export", "-", "--json"])
        .fails(2, "stdout");
}

#[test]
fn last_keeps_a_long_trace_whole_and_takes_its_newest_root() {
    let title = |title: &str| json!({"attributes": {"squad.task.reference": title}});
    let world = team_with(&[
        line(1, 1, [0, 1], title("old")),
        line(2, 2, [2, 3], json!({"inputTokens": 100, "cost": 1.5})),
        line(2, 1, [2, 3], title("begun")),
        line(3, 1, [4, 5], title("between")),
        line(2, 3, [6, 7], json!({"inputTokens": 20})),
        line(2, 1, [2, 7], title("long \u{1b}[2Jone")),
    ]);
    let table = world.run(&["traces", "--last", "1"]).ok().stdout;
    let rows: Vec<_> = table.lines().skip(1).collect();
    assert_eq!(
        rows,
        [
            "00000002  2026-03-01 09:02  300.0 s  OK      120     $1.5000 + unpriced  task: long [2Jone"
        ]
    );
    assert_eq!(
        world
            .run(&["traces", "--last", "0"])
            .ok()
            .stdout
            .lines()
            .count(),
        4
    );
    let count = |args: &[&str]| exported(&world.run(args).ok().json()).len();
    assert_eq!(count(&["traces", "--export", "-", "--last", "1"]), 3);
    assert_eq!(count(&["traces", "--export", "-"]), 5);
    let spans = world.run(&["traces", "--json", "--last", "2"]).ok().json();
    assert_eq!(spans.as_array().unwrap().len(), 2);
}

#[test]
fn an_unmeasured_call_is_neither_listed_nor_exported_as_zero() {
    let world = team_with(&[
        line(1, 1, [0, 1], json!({})),
        line(1, 2, [0, 1], json!({"model": "unknown"})),
    ]);
    world.run(&["traces"]).ok().prints("unmeasured  unpriced");
    let document = world.run(&["traces", "--export", "-"]).ok().stdout;
    assert!(document.contains("chat unknown") && !document.contains("gen_ai.usage"));
}

#[test]
fn a_tiny_cost_is_not_rounded_to_nothing() {
    let call = json!({"inputTokens": 10, "cost": 0.00002});
    let world = team_with(&[line(1, 1, [0, 1], json!({})), line(1, 2, [0, 1], call)]);
    world.run(&["traces"]).ok().prints("<$0.0001");
}

#[test]
fn a_bad_line_costs_only_itself() {
    let good = |trace| line(trace, 1, [0, 1], json!({}));
    let mut world = team_with(&[
        format!("\u{feff}{}\r", good(1)),
        good(2)[..40].into(),
        line(3, 1, [0, 1], json!({"prompt": "x".repeat(3 << 20)})),
        line(4, 1, [0, 1], json!({"spanId": "not hex"})),
        String::new(),
        good(5),
    ]);
    world.write(FILE, world.read(FILE) + &good(6)[..40]);
    for _ in 0..2 {
        let listed = world.run(&["traces"]).ok().warns("3 damaged lines");
        listed.warns("spans.jsonl, first at line 2");
    }
    world.set_env(
        "OPENCODE_BASE_URL",
        format!("127.0.0.1:{}", crate::support::free_port()),
    );
    let failed = world.run(&["run", "-p", "hi", "--json"]).json();
    let spans = world.run(&["traces", "--json"]).ok();
    let spans = spans.warns("4 damaged lines").json();
    let ids: Vec<_> = spans
        .as_array()
        .unwrap()
        .iter()
        .map(|span| span["traceId"].clone())
        .collect();
    assert_eq!(
        ids,
        [
            json!("00000001".repeat(4)),
            json!("00000005".repeat(4)),
            failed["trace"].clone()
        ]
    );
}

#[test]
fn an_export_replaces_only_an_earlier_one() {
    let world = team_with(&[line(1, 1, [0, 1], json!({ "end": "0001-01-01T00:00:00Z" }))]);
    world.run(&["traces"]).ok().prints(" 0.0 s");
    let before = world.files();
    for taken in ["opencode.json", ".squad/team.md", ".squad"] {
        world
            .run(&["traces", "--export", taken])
            .fails(1, "is not an export");
    }
    assert!(world.files() == before);
    for _ in 0..2 {
        world.run(&["traces", "--export", "t.json"]).ok();
    }
}

#[test]
fn show_draws_each_span_under_its_parent() {
    let step = json!({"name": "squad-oc.step.work", "attributes": {"agent": "lead"}});
    let call = |fields: Value| {
        let mut call =
            json!({"parentSpanId": format!("{:016x}", 2), "model": "big", "inputTokens": 50});
        call.as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
        call
    };
    let failed = json!({"status": "ERROR", "attributes": {"error.message": "no\n\u{1b}[2Jluck"}});
    let world = team_with(&[
        line(0xabc, 4, [3, 3], call(failed)),
        line(0xabc, 3, [1, 2], call(json!({"cost": 0.5}))),
        line(0xabc, 2, [1, 3], step),
        line(0xabc, 1, [0, 4], json!({})),
        line(0xabd, 1, [9, 9], json!({})),
    ]);
    let expected = "\
SPAN           WHEN                              TOOK     TOKENS  COST                ERROR
task           ████████████████████████████████  240.0 s  100     $0.5000 + unpriced
· work: lead   ────────████████████████────────  120.0 s  100     $0.5000 + unpriced
· · chat: big  ────────████████────────────────  60.0 s   50      $0.5000
· · chat: big  ────────────────────────▒───────  0.0 s    50      unpriced            no [2Jluck
";
    let show = |id| world.run(&["traces", "show", id]);
    show("00000ABC").ok().prints(expected);
    show("00000ab").fails(2, "several traces");
    show("00000abe").fails(1, "no trace `00000abe`");

    let since = ["traces", "--since", "2026-03-01T09:05:00Z"];
    let listed = world.run(&since).ok().prints("00000abd");
    assert_eq!(listed.stdout.lines().count(), 2);
    let document = world.run(&[&since[..], &["--export", "-"]].concat());
    assert_eq!(exported(&document.ok().json()).len(), 1);
    let spans = world.run(&[&since[..], &["--json"]].concat()).ok().json();
    assert_eq!(spans.as_array().unwrap().len(), 1);
}

#[test]
fn a_file_that_is_rewritten_or_removed_is_listed_as_it_now_is() {
    let asked = |trace, prompt: &str| {
        line(
            trace,
            1,
            [0, 1],
            json!({"name": "squad-oc.run", "prompt": prompt}),
        )
    };
    let world = team_with(&[
        asked(1, "Mail someone.with.a.long.name@example.com"),
        asked(2, "Second"),
    ]);
    world.run(&["traces"]).ok().prints("@example.com");
    world.run(&["scrub-emails"]).ok();
    let listed = world.run(&["traces"]).ok();
    listed
        .prints("run: Mail [redacted-email]")
        .prints("run: Second");
    std::fs::remove_file(world.project.join(FILE)).unwrap();
    world.run(&["traces"]).ok().warns("No traces yet");
}
