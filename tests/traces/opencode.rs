//! Turns made in real OpenCode 1, held to OpenCode's own totals.

use serde_json::{Value, json};

use super::follow::Follower;
use super::receiver::{ENDPOINT, Receiver};
use super::{all_spans, outline};
use crate::support::pipeline::bash;
use crate::support::{Model, OpenCode, Outcome, Version, World, wait_until};

struct Scene {
    world: World,
    model: Model,
    server: OpenCode,
}

impl Scene {
    fn post(&self, session: &str, route: &str, body: Value) -> Value {
        let route = format!("/session/{session}/{route}");
        self.server.post(&route, &self.world.project, body)
    }

    fn new_session(&self, title: &str) -> String {
        let session = self
            .server
            .post("/session", &self.world.project, json!({"title": title}));
        session["id"].as_str().unwrap().into()
    }

    fn say(&self, session: &str, text: &str) {
        let body = json!({"agent": "build", "parts": [{"type": "text", "text": text}]});
        self.post(session, "message", body);
    }

    /// As OpenCode adds them up for each session. It counts a fork's copies again.
    fn own_totals(&self) -> Totals {
        let sessions = self.server.get("/session", &self.world.project);
        let keys = "/tokens/input /tokens/output /tokens/reasoning /tokens/cache/read /cost";
        totals(sessions.as_array().unwrap(), keys)
    }
}

/// Four kinds of token, and the cost, all in millionths.
type Totals = [i64; 5];

fn totals(items: &[Value], pointers: &str) -> Totals {
    let mut pointers = pointers.split(' ');
    std::array::from_fn(|_| {
        let pointer = pointers.next().unwrap();
        let values = items
            .iter()
            .filter_map(|item| item.pointer(pointer)?.as_f64());
        (values.sum::<f64>() * 1e6).round() as i64
    })
}

fn totals_of(spans: &[Value]) -> Totals {
    totals(
        spans,
        "/inputTokens /outputTokens /reasoningTokens /cacheReadTokens /cost",
    )
}

fn less(whole: Totals, part: Totals) -> Totals {
    std::array::from_fn(|kind| whole[kind] - part[kind])
}

fn rules(world: &World) -> Value {
    let ask = |prompt| json!({"name": "task", "args": {"description": "Help", "prompt": prompt, "subagent_type": "general"}});
    let usage = json!({"input": 7000, "cached": 3000, "output": 90, "reasoning": 30});
    let gate = world.home.join("gate");
    json!([
        {"user": "^delegate", "turns": [{"tools": [ask("left"), ask("right")]}, {"text": "Both are done", "usage": usage}]},
        {"user": "^left", "turns": [bash("exit 3"), {"wait_for": world.home.join("seen"), "text": "It failed"}]},
        {"user": "^blip", "times": 2, "turns": [{"error": {"status": 503, "headers": {"retry-after": "0"}}}]},
        {"user": "^bad key", "turns": [{"error": {"status": 401}}]},
        {"user": "^hang", "turns": [bash("true"), {"hang": true}]},
        {"user": "^live", "turns": [{"tools": [ask("right")]}, {"wait_for": gate, "text": "Done live"}]},
    ])
}

#[test]
fn totals_equal_opencodes_own_with_subagents_retries_aborts_and_forks() {
    let mut world = World::with_team("");
    world.use_opencode(Version::V1);
    let model = world.start_model(rules(&world));
    let server = world.start_opencode();
    let receiver = Receiver::start(&world, &[]);
    world.set_env("OPENCODE_BASE_URL", &server.url);
    world.set_env(ENDPOINT, receiver.url());
    world.set_env("OTEL_EXPORTER_OTLP_TIMEOUT", "120000");
    let mut follower = Follower::start(&world);
    let scene = Scene {
        world,
        model,
        server,
    };
    let (world, first) = (&scene.world, scene.new_session("First"));

    std::thread::scope(|scope| {
        scope.spawn(|| scene.say(&first, "delegate"));
        // The subagent's first call is read while the call that asked it still runs.
        follower.wait_for("left");
        world.write(world.home.join("seen"), "");
    });
    for text in ["blip", "bad key"] {
        scene.say(&first, text);
    }
    assert_eq!(scene.model.requests_about("blip").len(), 3);
    std::thread::scope(|scope| {
        scope.spawn(|| scene.say(&first, "hang"));
        let asked = || scene.model.requests_about("hang").len();
        wait_until("the second call hangs", || asked() == 2);
        follower.wait_for("hang");
        world.run(&["traces"]).ok().prints("OPEN");
        scene.post(&first, "abort", json!({}));
    });
    let before = scene.own_totals();
    let fork = scene.post(&first, "fork", json!({}));
    let (fork, copied) = (
        fork["id"].as_str().unwrap(),
        less(scene.own_totals(), before),
    );
    assert!(copied.iter().all(|amount| *amount > 0));
    scene.say(fork, "in the fork");
    a_run_is_followed_and_then_resumed(&scene);
    follower.wait_for("resumed");

    let (spans, expected) = (all_spans(world), less(scene.own_totals(), copied));
    assert_eq!(totals_of(&spans), expected);
    let usage = [world.usage(&[])["total"].clone()];
    let keys = "/tokens/fresh /tokens/output /tokens/reasoning /tokens/cached /cost";
    assert_eq!(totals(&usage, keys), expected);
    assert_eq!(world.usage_by("conversation", &[]).len(), 3);
    let rows = world.run(&["traces"]).ok().stdout;
    let status_of = |what| rows.lines().find(|row| row.ends_with(what)).unwrap();
    assert_eq!(rows.lines().count(), 1 + 7, "{rows}");
    assert!(status_of("blip").contains("OK") && status_of("hang").contains("ERROR"));
    assert_eq!(rows.matches("ERROR").count(), 2, "{rows}");
    subagents_are_under_the_calls_that_asked_them(world, &spans);

    wait_until("all is followed", || follower.spans().len() >= spans.len());
    world.run(&["traces", "--push"]).ok();
    follower.interrupt();
    assert_eq!(totals_of(&follower.spans()), expected);
    the_collector_has_each_span(&receiver.spans(), &spans, &first);

    std::fs::remove_dir_all(world.project.join(".squad/traces")).unwrap();
    assert_eq!(totals_of(&all_spans(world)), expected);
}

fn a_run_is_followed_and_then_resumed(scene: &Scene) {
    let world = &scene.world;
    let running = world.spawn(&["run", "-p", "live", "--agent", "build", "--json"]);
    let asked = || scene.model.requests_about("live").len();
    wait_until("its first calls are in the database", || asked() == 2);
    assert!(all_spans(world).iter().all(|span| span["prompt"] != "live"));
    world.write(world.home.join("gate"), "");
    let trace = Outcome::of(running).ok().json()["trace"].clone();
    let expected = "run: build
 chat: balanced
 tool: task
  subagent: general
   chat: balanced
 chat: balanced";
    assert_eq!(outline(world, &trace), expected);
    let mut spans = all_spans(world).into_iter();
    let root = spans.find(|span| span["name"] == "squad-oc.run").unwrap();
    scene.say(root["sessionId"].as_str().unwrap(), "resumed");
}

fn subagents_are_under_the_calls_that_asked_them(world: &World, spans: &[Value]) {
    let asked = spans.iter().find(|span| span["prompt"] == "delegate");
    let outline = outline(world, &asked.unwrap()["traceId"]);
    let left = "\n tool: task
  subagent: general
   chat: balanced
   tool: bash (failed)
   chat: balanced\n ";
    let right = "\n tool: task\n  subagent: general\n   chat: balanced\n ";
    assert!(outline.contains(left), "{outline}");
    let rest = outline.replace(left, "\n ").replace(right, "\n ");
    assert_eq!(rest, "session: build\n chat: balanced\n chat: balanced");
}

fn the_collector_has_each_span(sent: &[Value], kept: &[Value], session: &str) {
    let ids = |spans: &[Value]| -> std::collections::BTreeSet<_> {
        let id = |span: &Value| format!("{}{}", span["traceId"], span["spanId"]);
        spans.iter().map(id).collect()
    };
    assert_eq!(ids(sent), ids(kept));
    let left = kept.iter().find(|span| span["prompt"] == "left").unwrap();
    let of_turn = sent
        .iter()
        .filter(|span| span["traceId"] == left["traceId"]);
    for span in of_turn {
        assert_eq!(span["attributes"]["session.id"], session);
    }
    assert_ne!(left["sessionId"], session);
}
