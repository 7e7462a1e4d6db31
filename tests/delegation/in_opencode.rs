//! Real OpenCode with the files of `init`. One server serves every scenario, as starting one is slow.

use super::*;
use crate::support::{Model, OpenCode, Request};

struct Window<'a> {
    world: &'a World,
    server: &'a OpenCode,
    model: &'a Model,
    session: String,
}

impl Window<'_> {
    fn post(&self, route: &str, body: Value) {
        let route = format!("/session/{}/{route}", self.session);
        self.server.post(&route, &self.world.project, body);
    }

    /// The last request of the agent's turn.
    fn say(&self, agent: &str, text: &str) -> Request {
        self.post(
            "message",
            json!({"agent": agent, "parts": [{"type": "text", "text": text}]}),
        );
        self.model.requests_about(text).pop().unwrap()
    }
}

fn marked(request: &Request, mark: &str) -> Vec<usize> {
    let results = request.results.iter().enumerate();
    results
        .filter_map(|(place, it)| it.contains(mark).then_some(place))
        .collect()
}

fn has_our_tools(request: &Request) -> bool {
    request.tools.iter().any(|tool| tool.starts_with("squad_"))
}

#[test]
fn opencode_is_advised_then_blocked_and_adds_a_task() {
    let mut world = team("advisory");
    let reads = FILES.map(|file| call("read", json!({ "filePath": file })));
    let helper = |agent: &str| {
        call(
            "task",
            json!({"subagent_type": agent, "description": "Read", "prompt": format!("Read as {agent}")}),
        )
    };
    let mut strictly = reads.to_vec();
    strictly.extend([
        call("write", json!({"filePath": "db/e.sql", "content": ""})),
        call(
            "squad_add",
            json!({"title": "From OpenCode", "member": "backend"}),
        ),
        helper("backend"),
        helper("general"),
    ]);
    let model = world.start_model(json!([
        {"user": "^Squad step", "turns": [{"hang": true}]},
        {"user": "^Read as", "turns": reads},
        {"user": "^Go strictly", "turns": strictly},
    ]));
    let server = world.start_opencode();
    let session = server.post("/session", &world.project, json!({"title": "test"}));
    let window = Window {
        world: &world,
        server: &server,
        model: &model,
        session: session["id"].as_str().unwrap().into(),
    };

    let advised = window.say("squad", "Read as yourself");
    assert_eq!(marked(&advised, ADVISED), [3], "{:#?}", advised.results);
    assert_eq!(marked(&advised, "inside db/"), [0, 1, 2, 3]);
    assert!(advised.system.contains("No task is open"));

    set_mode(&world, "strict");
    let blocked = window.say("squad", "Go strictly");
    assert_eq!(marked(&blocked, BLOCKED), [3, 4], "{:#?}", blocked.results);
    assert_eq!(marked(&blocked, "subagent_type \"backend\""), [3, 4]);
    assert_eq!(marked(&blocked, "inside db/"), [0, 1, 2]);
    assert!(!world.exists("db/e.sql"));
    assert_eq!(world.task("From OpenCode")["member"], "Backend");
    for agent in ["backend", "general"] {
        let worker = model
            .requests_about(&format!("Read as {agent}"))
            .pop()
            .unwrap();
        assert_eq!(marked(&worker, "inside db/"), [0, 1, 2, 3], "{agent}");
        assert!(
            !has_our_tools(&worker) && !worker.system.contains("## The squad"),
            "{agent}"
        );
    }

    assert!(!blocked.system.contains("From OpenCode"));
    window.post(
        "summarize",
        json!({"providerID": "mock", "modelID": "fast"}),
    );
    assert!(
        window
            .say("squad", "And now?")
            .system
            .contains("From OpenCode")
    );
    world.run(&["task", "stop", "--all"]).ok();

    let plain = window.say("build", "Read as another agent");
    assert!(marked(&plain, "inside db/").len() == 4 && has_our_tools(&plain));
    each_slash_command_runs_its_command(&window);

    assert!(finding(&world, "opencode hook").starts_with("ok: live"));
    world.write(".opencode/plugins/squad-oc.ts", "export const = ;");
    assert!(finding(&world, "opencode hook").starts_with("fail: it started and got no answer"));
}

fn each_slash_command_runs_its_command(window: &Window) {
    window.world.run(&["capacity", "claude", "10"]).ok();
    for (name, shown) in [
        ("config", "delegation.mode"),
        ("capacity", "claude"),
        ("git-health", "db/a.sql"),
        ("workflow", "design-review"),
        ("generate", "$(quince)"),
    ] {
        window.post(
            "command",
            json!({"command": format!("squad-{name}"), "arguments": "$(quince)"}),
        );
        let asked = window.model.requests().pop().unwrap().user;
        assert!(asked.contains(shown), "{asked}");
    }
}
