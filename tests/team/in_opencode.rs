//! The generated files in real OpenCode. One server serves every scenario, as starting one is slow.

use std::path::Path;

use serde_json::json;

use super::*;
use crate::support::{Model, OpenCode};

fn bash(command: &str) -> Value {
    json!({"name": "bash", "args": {"command": command, "description": "Run"}})
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    let mut items = list.as_array().unwrap().iter();
    items
        .find(|item| item["name"] == name)
        .unwrap_or_else(|| panic!("no {name} in {list}"))
}

/// What the agent's last matching rule says, which is the one that OpenCode obeys.
fn action<'a>(agent: &'a Value, permission: &str, pattern: &str) -> &'a Value {
    let covers = |rule: &Value, key: &str, wanted: &str| rule[key] == "*" || rule[key] == wanted;
    let mut rules = agent["permission"].as_array().unwrap().iter();
    &rules
        .rfind(|rule| covers(rule, "permission", permission) && covers(rule, "pattern", pattern))
        .unwrap()["action"]
}

fn open_session(server: &OpenCode, project: &Path) -> String {
    let session = server.post("/session", project, json!({"title": "test"}));
    format!("/session/{}", session["id"].as_str().unwrap())
}

fn say(server: &OpenCode, project: &Path, session: &str, text: &str) {
    let message = json!({"agent": "squad", "parts": [{"type": "text", "text": text}]});
    let answer = server.post(&format!("{session}/message"), project, message);
    assert_eq!(answer["info"]["finish"], "stop", "{answer}");
}

#[test]
fn the_team_loads_casts_itself_and_is_reached_through_a_link() {
    let mut world = new_team();
    let model = world.start_model(json!([]));
    // With this, a command that an agent is not granted would wait for an answer, and time out.
    world.write("opencode.json", r#"{"$schema": "https://opencode.ai/config.json", "permission": {"bash": "ask", "edit": "ask"}}"#);
    world
        .run(&[
            "cast",
            "--add",
            "Zoë O'Neil",
            "--role",
            "Ops: \"on\" call\n---\nmode: primary # | {x}",
            "--model",
            "mock/strong",
        ])
        .ok();
    world
        .run(&["cast", "--add", "007", "--role", "*: deny"])
        .ok();
    edit(
        &world,
        ROSTER,
        "| Tester |",
        "| Title | Editor |\n| Tester |",
    );
    world.run(&["recast"]).ok();
    let server = world.start_opencode();

    every_file_loads(&world, &server);
    world.set_env("OPENCODE_BASE_URL", &server.url);
    world
        .run(&["doctor", "--quick"])
        .ok()
        .prints("[OK  ] server")
        .prints(&server.url);
    the_coordinator_casts_on_yes(&world, &server, &model);
    a_member_reads_a_team_linked_a_moment_ago(&world, &server, &model);
}

fn every_file_loads(world: &World, server: &OpenCode) {
    let agents = server.get("/agent", &world.project);
    for name in [
        "lead",
        "frontend",
        "backend",
        "tester",
        "zoe-o-neil",
        "007",
        "squad-title",
    ] {
        let agent = named(&agents, name);
        assert_eq!(agent["mode"], "subagent");
        assert!(agent["prompt"].as_str().unwrap().starts_with("You are "));
        assert_eq!(
            [action(agent, "edit", "*"), action(agent, "bash", "*")],
            ["allow", "allow"]
        );
        assert_eq!(
            agent["options"],
            json!({}),
            "{name} would send a stray key to the provider"
        );
    }
    let odd = named(&agents, "zoe-o-neil");
    assert_eq!(
        odd["description"],
        "Zoë O'Neil — Ops: \"on\" call --- mode: primary # | {x}"
    );
    assert_eq!(
        odd["model"],
        json!({"providerID": "mock", "modelID": "strong"})
    );
    assert!(
        !named(&agents, "title")["prompt"]
            .as_str()
            .unwrap()
            .contains("squad-oc")
    );

    let squad = named(&agents, "squad");
    assert_eq!(squad["mode"], "primary");
    assert_eq!(
        [
            action(squad, "task", "*"),
            action(squad, "bash", "squad-oc cast *"),
            action(squad, "bash", "*")
        ],
        ["allow", "allow", "ask"]
    );

    let [skills, commands] = ["/skill", "/command"].map(|route| server.get(route, &world.project));
    for name in ["squad-team", "squad-handoff", "squad-tools"] {
        assert!(
            named(&skills, name)["description"]
                .as_str()
                .unwrap()
                .starts_with("Use to")
        );
    }
    for name in "status cast review brief config capacity git-health generate workflow".split(' ') {
        assert_eq!(named(&commands, &format!("squad-{name}"))["agent"], "squad");
    }
}

fn the_coordinator_casts_on_yes(world: &World, server: &OpenCode, model: &Model) {
    let casting = [
        bash("squad-oc cast --add \"Mobile\" --role \"iOS Developer\""),
        bash("squad-oc cast --remove \"Frontend\""),
    ];
    model.set_rules(json!([
        {"user": "^Set up the team for a tide app", "system": "Shall I cast this team",
         "turns": [{"tools": [bash("squad-oc charter")]}, {"text": "Add Mobile, remove Frontend. Shall I cast this team?"}]},
        {"user": "^yes", "turns": [{"tools": casting}, {"tools": [bash("squad-oc status")]}, {"text": "Done"}]},
    ]));
    let session = open_session(server, &world.project);
    say(
        server,
        &world.project,
        &session,
        "Set up the team for a tide app",
    );
    assert!(model.requests().last().unwrap().results[0].contains("Frontend (agent `frontend`)"));
    say(server, &world.project, &session, "yes");
    let ids = members(world, "id");
    assert!(ids.contains(&"mobile".into()) && !ids.contains(&"frontend".into()));

    server.post(
        &format!("{session}/command"),
        &world.project,
        json!({"command": "squad-cast", "arguments": "a kiln"}),
    );
    let asked = model.requests().last().unwrap().user.clone();
    assert!(
        asked.contains("a kiln") && asked.contains("Mobile, iOS Developer"),
        "{asked}"
    );
}

fn a_member_reads_a_team_linked_a_moment_ago(world: &World, server: &OpenCode, model: &Model) {
    let shared = new_team();
    shared.write(
        ".squad/agents/backend/charter.md",
        "# Backend\n\nOnly the shared charter says quince.\n",
    );
    world.write(
        ".squad/config.json",
        json!({"linkPath": shared.project.join(".squad")}).to_string(),
    );
    let delegation = json!({"name": "task", "args": {"subagent_type": "backend", "description": "Ask", "prompt": "What is your remit?"}});
    model.set_rules(json!([
        {"user": "^Ask Backend", "turns": [{"tools": [delegation]}]},
        {"user": "your remit", "system": "run `squad-oc charter backend`", "turns": [{"tools": [bash("squad-oc charter backend")]}]},
    ]));
    say(
        server,
        &world.project,
        &open_session(server, &world.project),
        "Ask Backend",
    );
    assert!(
        model
            .requests()
            .iter()
            .flat_map(|request| &request.results)
            .any(|result| result.contains("quince"))
    );

    world.run(&["cast", "--add", "Docs"]).ok();
    assert!(shared.exists(".squad/agents/docs/charter.md"));
    let scratch = shared.scratch.path().file_name().unwrap().to_str().unwrap();
    for (path, bytes) in world
        .files()
        .iter()
        .filter(|(path, _)| path.starts_with(".opencode/"))
    {
        assert!(!String::from_utf8_lossy(bytes).contains(scratch), "{path}");
    }
}
