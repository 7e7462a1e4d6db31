//! What reaches a collector, as an independent decoder reads it.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::receiver::{ENDPOINT, Receiver, decode, make_keys};
use super::{FILE, all_spans, line, team_with};
use crate::support::pipeline::{approve, policy, step, work};
use crate::support::{Outcome, World, free_port, sized, wait_until};

const PROTOCOL: &str = "OTEL_EXPORTER_OTLP_PROTOCOL";
const CAPTURE: &str = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";
/// Each with what the receiver calls it, and how it is started for it.
const PROTOCOLS: [(&str, &str, &[&str]); 3] = [
    ("http/protobuf", "application/x-protobuf", &[]),
    ("http/json", "application/json", &[]),
    ("grpc", "grpc", &["--grpc"]),
];

fn team_with_one_call() -> World {
    let call = json!({
        "provider": "acme", "model": "big", "sessionId": "ses_1", "cost": 0.25, "inputTokens": 10,
        "prompt": "private question", "completion": "private answer", "attributes": {"finish_reason": "stop"},
    });
    let attributes = json!({"error.message": "private error", "squad.task.rounds": "2"});
    team_with(&[
        line(7, 1, [0, 1], json!({"attributes": {"squad.open": "true"}})),
        line(7, 2, [1, 2], call),
        line(
            7,
            1,
            [0, 5],
            json!({"status": "ERROR", "attributes": attributes}),
        ),
    ])
}

#[test]
fn every_protocol_delivers_what_the_file_holds_over_tls_and_with_headers() {
    let mut world = team_with_one_call();
    world.set_env("OTEL_RESOURCE_ATTRIBUTES", "team=core");
    world.run(&["traces", "--export", "t.json"]).ok();
    let mut exported = decode(&world, "t.json");
    exported.reverse();
    let [call, root] = &exported[..] else {
        panic!("{exported:?}")
    };
    assert_eq!(call["attributes"]["gen_ai.usage.input_tokens"], 10);
    assert_eq!(call["attributes"]["gen_ai.usage.cost"], 0.25);
    assert_eq!(call["attributes"]["session.id"], "ses_1");
    assert_eq!(call["parentSpanId"], root["spanId"]);
    assert_eq!(root["attributes"]["squad.task.rounds"], 2);
    assert_eq!(root["resource"]["service.name"], "squad-oc");
    assert_eq!(root["resource"]["team"], "core");
    assert!(!json!(exported).to_string().contains("private"));

    make_keys(&world);
    let home = world.home.to_str().unwrap().to_owned();
    for (protocol, via, args) in PROTOCOLS {
        let args = [args, &["--tls", &home, "--authorization", "Bearer a=b"]].concat();
        let receiver = Receiver::start(&world, &args);
        let before = world.env.clone();
        let mut set = |name: &str, value: &str| {
            world.set_env(&format!("OTEL_EXPORTER_OTLP_{name}"), value);
            world.run(&["traces"]).ok()
        };
        set("PROTOCOL", protocol);
        set("TIMEOUT", "120000");
        set("COMPRESSION", "gzip");
        set("ENDPOINT", &receiver.url().replace("http", "https")).warns("certificate");
        set("CERTIFICATE", &format!("{home}/authority.pem")).warns("cannot send spans");
        set("CLIENT_KEY", &format!("{home}/client.key")).warns("go together");
        let refusal = if protocol == "grpc" {
            "Unauthenticated"
        } else {
            "401"
        };
        set("CLIENT_CERTIFICATE", &format!("{home}/client.pem")).warns(refusal);
        assert!(receiver.spans().is_empty());

        assert_eq!(set("HEADERS", "authorization=Bearer%20a=b").stderr, "");
        world.run(&["traces", "--push"]).ok().prints("Sent 0 spans");
        let mut expected = exported.clone();
        expected
            .iter_mut()
            .for_each(|span| span["via"] = via.into());
        assert_eq!(receiver.spans(), expected);
        world.env = before;
    }
}

#[test]
fn only_the_user_chooses_the_collector_and_whether_it_gets_text() {
    let mut world = team_with_one_call();
    let receiver = Receiver::start(&world, &["--reject", "1"]);
    let otlp = json!({"endpoint": receiver.url(), "capture_content": true});
    let config = json!({"version": 1, "otlp": otlp});
    world.write(".squad/config.json", config.to_string());
    let adopt = format!("config set --user otlp.endpoint {}", receiver.url());
    world.run(&["traces"]).ok().warns(&adopt);
    world.run(&["traces", "--push"]).fails(1, "no collector");
    assert!(receiver.spans().is_empty());

    world.run(&adopt.split(' ').collect::<Vec<_>>()).ok();
    let push = |world: &World, count: usize| {
        let pushed = world.run(&["traces", "--push", "--json"]).ok();
        assert_eq!(pushed.warns("dropped 1 of").json()["sent"], count);
        let mut spans = receiver.spans();
        spans.split_off(spans.len() - count)
    };
    assert!(!json!(push(&world, 2)).to_string().contains("private"));

    // A file that has been rewritten is sent again from its start.
    world.write(FILE, world.read(FILE).replace("private", "secret"));
    world.set_env(CAPTURE, "true");
    world.set_env(PROTOCOL, "http/json");
    let spans = push(&world, 2);
    for (key, text) in [("input", "secret question"), ("output", "secret answer")] {
        let messages = spans[0]["attributes"][format!("gen_ai.{key}.messages")].as_str();
        let messages: Value = serde_json::from_str(messages.unwrap()).unwrap();
        assert_eq!(messages[0]["parts"][0]["content"], text);
    }
    assert_eq!(spans[1]["status"], json!([2, "secret error"]));
    assert!(
        !world
            .run(&["traces", "--export", "-"])
            .ok()
            .stdout
            .contains("secret")
    );

    world.set_env("OTEL_EXPORTER_OTLP_TIMEOUT", "120000");
    world.set_env(ENDPOINT, receiver.url() + "/home?key=hidden");
    let refused = world.run(&["traces"]).ok().warns("a web page");
    assert!(!refused.stderr.contains("hidden"));
    world.set_env("OTEL_SDK_DISABLED", "true");
    assert!(!world.run(&["traces"]).ok().stderr.contains("a web page"));
}

#[test]
fn a_mistake_in_the_environment_is_named() {
    let mut world = team_with_one_call();
    for (option, value) in [
        ("PROTOCOL", "thrift"),
        ("TRACES_ENDPOINT", "ftp://127.0.0.1"),
        ("HEADERS", "authorization: Bearer x"),
        ("TIMEOUT", "10s"),
    ] {
        let name = format!("OTEL_EXPORTER_OTLP_{option}");
        world.set_env(ENDPOINT, format!("127.0.0.1:{}", free_port()));
        world.set_env("OPENCODE_BASE_URL", format!("127.0.0.1:{}", free_port()));
        world.set_env(&name, value);
        world.run(&["traces"]).fails(2, &name);
        world.run(&["run", "-p", "hi"]).fails(2, &name);
        world.env.remove(&name);
    }
}

#[test]
fn soak_every_span_arrives_across_a_collectors_crash() {
    let count = sized(2000, 100_000);
    let lines = (0..count).map(|n| line(n / 10 + 1, n % 10 + 1, [0, 1], json!({})));
    let mut world = team_with(&lines.collect::<Vec<_>>());
    world.set_env("OTEL_EXPORTER_OTLP_TIMEOUT", "120000");
    for (protocol, _, args) in PROTOCOLS {
        let crash_at = sized("3", "100");
        let mut first = Receiver::start(&world, &[args, &["--crash-at", crash_at]].concat());
        world.set_env(PROTOCOL, protocol);
        world.set_env(ENDPOINT, first.url());
        let pushing = world.spawn(&["traces", "--push"]);
        wait_until("the collector crashes", || first.has_ended());
        let port = first.port.to_string();
        let second = Receiver::start(&world, &[args, &["--port", &port]].concat());
        Outcome::of(pushing).ok();

        let (before, after) = (first.spans(), second.spans());
        assert!(!before.is_empty() && !after.is_empty());
        let id = |span: &Value| format!("{}{}", span["traceId"], span["spanId"]);
        let ids: HashSet<_> = before.iter().chain(&after).map(id).collect();
        assert_eq!([ids.len(), before.len() + after.len()], [count as usize; 2]);
        println!("{protocol}: {} + {} spans", before.len(), after.len());
    }
}

#[test]
fn a_task_ends_beside_a_silent_collector_which_gets_its_spans_later() {
    let mut world = World::with_team(&policy(""));
    let _model = world.start_model(json!([work(r"(\w+)", "echo new > {{1}}"), approve("")]));
    // It accepts connections and never answers, and the timeout would outlast any test.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = silent.local_addr().unwrap().port().to_string();
    world.set_env(ENDPOINT, format!("localhost:{port}"));
    world.set_env("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000");
    let task = [
        "task", "add", "First", "--member", "backend", "--engine", "claude",
    ];
    world.run(&task).ok();
    world.run(&["task", "run"]).ok().warns("have not reached");

    drop(silent);
    let receiver = Receiver::start(&world, &["--port", &port]);
    world.run(&["traces", "--push"]).ok();
    let (sent, kept) = (
        receiver.spans(),
        world.run(&["traces", "--task", "t1", "--json"]),
    );
    assert_eq!(sent.len(), kept.ok().json().as_array().unwrap().len());
    let roots: Vec<_> = sent
        .iter()
        .filter(|span| span["parentSpanId"] == "")
        .collect();
    assert_eq!(roots.len(), 1);
    assert_eq!(roots[0]["attributes"]["squad.task.state"], "ready");

    let shown = world.run(&["traces", "show", "1"]).ok();
    shown
        .prints("· work: ")
        .prints("· · tool: bash")
        .prints("· check");
    world.run(&["traces", "--task", "2"]).fails(1, "2");
}

#[test]
fn a_tasks_spans_are_sent_while_it_runs_and_not_read_again_from_opencode() {
    let mut world = World::with_team(&policy(""));
    let gate = world.home.join("gate");
    let verdict = json!({"verdict": "approve", "summary": "Sound."});
    let review = step("review", "", json!([{"wait_for": gate, "report": verdict}]));
    let model = world.start_model(json!([work(r"(\w+)", "echo new > {{1}}"), review]));
    let receiver = Receiver::start(&world, &[]);
    world.set_env(ENDPOINT, receiver.url());
    world.add_task("First");
    let running = world.spawn(&["task", "run"]);
    let is_check = |span: &Value| span["name"] == "squad-oc.step.check";
    wait_until("the check's span arrives", || {
        receiver.spans().iter().any(is_check)
    });
    world.run(&["traces"]).ok().prints("OPEN");
    world.write(gate, "");
    Outcome::of(running).ok();

    let spans = all_spans(&world);
    let calls = spans.iter().filter(|span| span["name"] == "gen_ai.chat");
    assert_eq!(calls.count(), model.requests().len());
    assert!(
        spans
            .iter()
            .all(|span| span["traceId"] == spans[0]["traceId"])
    );
    let is_ours = |span: &Value| span["resource"]["service.name"] == "squad-oc";
    assert!(receiver.spans().iter().all(is_ours));
}
