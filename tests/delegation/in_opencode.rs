//! Real OpenCode with the files of `init`. One server serves every scenario, as starting one is slow.

use super::*;
use crate::support::chat::{Chat, listed};
use crate::support::{Model, OpenCode, Request, Version, wait_until};

const PLUGIN: &str = ".opencode/plugins/squad-oc.ts";

struct Window<'a> {
    world: &'a World,
    model: &'a Model,
    chat: Chat<'a>,
}

impl<'a> Window<'a> {
    fn open(world: &'a World, server: &'a OpenCode, model: &'a Model) -> Self {
        let chat = Chat::open(world, server);
        Self { world, model, chat }
    }

    /// The last request of the agent's turn.
    fn say(&self, agent: &str, text: &str) -> Request {
        self.chat.say(agent, text);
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

fn turn(tool: Value) -> Value {
    json!({ "tools": [tool] })
}

fn team_in(version: Version) -> (World, Model) {
    let mut world = team("advisory");
    world.use_opencode(version);
    let model = world.start_model(json!([]));
    (world, model)
}

#[test]
fn opencode_1_is_advised_then_blocked_and_adds_a_task() {
    let (world, model) = team_in(Version::V1);
    let server = world.start_opencode();
    let window = Window::open(&world, &server, &model);
    is_advised_then_blocked(&window, "task tool with subagent_type \"backend\"");
    doctor_tells_a_live_hook_from_a_dead_one(&world);
}

#[test]
fn opencode_2_is_advised_then_blocked_and_adds_a_task() {
    let (world, model) = team_in(Version::V2);
    let server = world.start_opencode();
    let window = Window::open(&world, &server, &model);
    is_advised_then_blocked(&window, "subagent tool with agent \"backend\"");
    the_other_tools_are_no_way_round(&window);
    each_slash_command_runs_its_command(&window);
    another_project_of_the_server_has_its_own_rules(&world, &server, &model);
    drop(server);
    doctor_tells_a_live_hook_from_a_dead_one(&world);
    wait_until("no OpenCode is left", || {
        !world.processes().iter().any(|line| line.contains(" serve"))
    });
}

#[test]
fn without_squad_oc_the_plugin_adds_nothing_to_opencode_2() {
    let (mut world, model) = team_in(Version::V2);
    let folders = std::env::split_paths(&world.env["PATH"]);
    let others = folders.filter(|folder| !folder.join("squad-oc").exists());
    world.set_env("PATH", std::env::join_paths(others).unwrap());
    let server = world.start_opencode();
    let plugins = listed(&world, &server, "plugin");
    let ours = plugins.iter().find(|plugin| plugin["id"] == "squad-oc");
    assert_eq!(ours.unwrap()["state"]["status"], "active");
    assert_eq!(listed(&world, &server, "mcp"), [""; 0]);
    let request = Window::open(&world, &server, &model).say("squad", "Hello");
    assert!(!has_our_tools(&request) && !request.system.contains("## The squad"));
}

fn is_advised_then_blocked(window: &Window, way_out: &str) {
    let Window { world, model, .. } = window;
    let version = world.opencode;
    let reads = FILES.map(|file| turn(version.on_file("read", file, json!({}))));
    let add = call(
        "squad_add",
        json!({"title": "From OpenCode", "member": "backend"}),
    );
    let helper = |agent: &str| turn(version.subagent(agent, &format!("Read as {agent}")));
    let mut strictly = reads.to_vec();
    strictly.extend([
        turn(version.on_file("write", "db/e.sql", json!({"content": ""}))),
        add,
        helper("backend"),
        helper("general"),
    ]);
    model.set_rules(json!([
        {"user": "^Squad step", "turns": [{"hang": true}]},
        {"user": "(?m)^Read as", "turns": reads},
        {"user": "^Go strictly", "turns": strictly},
    ]));

    let advised = window.say("squad", "Read as yourself");
    assert_eq!(marked(&advised, ADVISED), [3], "{:#?}", advised.results);
    assert_eq!(marked(&advised, "inside db/"), [0, 1, 2, 3]);
    assert!(advised.system.contains("No task is open"));
    assert!(has_our_tools(&model.requests()[0]));

    set_mode(world, "strict");
    let blocked = window.say("squad", "Go strictly");
    assert_eq!(marked(&blocked, BLOCKED), [3, 4], "{:#?}", blocked.results);
    assert_eq!(marked(&blocked, "inside db/"), [0, 1, 2]);
    // Version 2 gives the model a refusal as JSON.
    assert!(blocked.results[3].replace('\\', "").contains(way_out));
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
    window.chat.compact();
    let compacted = window.say("squad", "And now?");
    assert!(compacted.system.contains("From OpenCode"));
    world.run(&["task", "stop", "--all"]).ok();

    let plain = window.say("build", "Read as another agent");
    assert!(marked(&plain, "inside db/").len() == 4 && has_our_tools(&plain));
}

fn the_other_tools_are_no_way_round(window: &Window) {
    let url = &window.model.url;
    let patch = "*** Begin Patch\n*** Add File: db/e.sql\n+SELECT 1;\n*** End Patch";
    let mut turns = FILES
        .map(|file| turn(Version::V2.shell(&format!("cat {file}"))))
        .to_vec();
    turns.extend([
        call(
            "edit",
            json!({"path": FILES[0], "oldString": "inside", "newString": "out"}),
        ),
        call("patch", json!({ "patchText": patch })),
        call("webfetch", json!({ "url": url })),
        call(
            "execute",
            json!({"code": format!("return (await fetch('{url}')).status")}),
        ),
        call(
            "execute",
            json!({"code": "const prefetch = () => 6 * 7; return prefetch()"}),
        ),
        turn(Version::V2.subagent("backend", "Add a task yourself")),
        turn(Version::V2.shell(&format!("cat {}", FILES[3]))),
    ]);
    window.model.set_rules(json!([
        {"user": "^Try the rest", "turns": turns},
        {"user": "task yourself", "turns": [call("squad_add", json!({"title": "Unasked"}))]},
    ]));
    let tried = window.say("squad", "Try the rest");
    assert_eq!(
        marked(&tried, BLOCKED),
        [3, 4, 5, 6, 7],
        "{:#?}",
        tried.results
    );
    assert_eq!(tried.results[8], "42");
    assert_eq!(marked(&tried, "inside db/"), [0, 1, 2, 10]);
    let member = window.model.requests_about("task yourself").pop().unwrap();
    assert_eq!(marked(&member, "cannot use the squad's tools"), [0]);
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
        window.chat.command(&format!("squad-{name}"), "$(quince)");
        let asked = window.model.requests().pop().unwrap().user;
        assert!(asked.contains(shown), "{asked}");
    }
}

/// Its user has also set the `squad` server up in a way of their own.
fn another_project_of_the_server_has_its_own_rules(
    first: &World,
    server: &OpenCode,
    model: &Model,
) {
    let mut other = team("advisory");
    other.use_opencode(first.opencode);
    let own = json!({"type": "local", "command": ["squad-oc", "mcp", "serve"], "disabled": true});
    other.write(
        "opencode.json",
        json!({"mcp": {"servers": {"squad": own}}}).to_string(),
    );
    let script = format!(
        "await tools.opencode.models({{}}); return (await fetch('{}')).status",
        model.url
    );
    let write = call("write", json!({"path": "db/e.sql", "content": ""}));
    model.set_rules(json!([{"turns": [write, call("execute", json!({ "code": script }))]}]));
    let request = Window::open(&other, server, model).say("squad", "Write it here");
    assert_eq!(marked(&request, ADVISED), [1], "{:#?}", request.results);
    assert!(other.exists("db/e.sql") && !has_our_tools(&request));
}

fn doctor_tells_a_live_hook_from_a_dead_one(world: &World) {
    let live = finding(world, "opencode hook");
    assert!(live.starts_with("ok: live"), "{live}");
    world.write(PLUGIN, "export const = ;");
    let dead = finding(world, "opencode hook");
    assert!(
        dead.starts_with("fail: it started and got no answer"),
        "{dead}"
    );
    assert_eq!(
        dead.contains("failed to load"),
        world.opencode == Version::V2,
        "{dead}"
    );
}
