//! The generated files in real OpenCode. One server serves every scenario, as starting one is slow.

use serde_json::json;

use super::*;
use crate::support::chat::{Chat, listed};
use crate::support::{Model, OpenCode, Version};

fn named<'a>(list: &'a [Value], name: &str) -> &'a Value {
    let found = list
        .iter()
        .find(|item| item.get("id").unwrap_or(&item["name"]) == name);
    found.unwrap_or_else(|| panic!("no {name} in {list:?}"))
}

/// An agent as either version lists it.
struct Agent<'a>(&'a Value, Version);

impl Agent<'_> {
    /// The field at the JSON pointer for its version.
    fn field(&self, in_1: &str, in_2: &str) -> &Value {
        let pointer = if self.1 == Version::V1 { in_1 } else { in_2 };
        self.0.pointer(pointer).unwrap()
    }

    fn prompt(&self) -> &str {
        self.field("/prompt", "/system").as_str().unwrap()
    }

    /// What its last matching rule says, which is the one that OpenCode obeys.
    fn action(&self, tool: &str, pattern: &str) -> &Value {
        let (tool, [tool_key, pattern_key, action_key]) = match (self.1, tool) {
            (Version::V1, "shell") => ("bash", RULE_KEYS_1),
            (Version::V1, "subagent") => ("task", RULE_KEYS_1),
            (Version::V1, _) => (tool, RULE_KEYS_1),
            (Version::V2, _) => (tool, ["action", "resource", "effect"]),
        };
        let covers = |given: &Value, wanted: &str| given == "*" || given == wanted;
        let mut rules = self
            .field("/permission", "/permissions")
            .as_array()
            .unwrap()
            .iter();
        let rule = rules
            .rfind(|rule| covers(&rule[tool_key], tool) && covers(&rule[pattern_key], pattern));
        &rule.unwrap()[action_key]
    }
}

const RULE_KEYS_1: [&str; 3] = ["permission", "pattern", "action"];

#[test]
fn opencode_1_loads_the_team_and_asks_before_what_is_guarded() {
    let (mut world, model) = odd_team(Version::V1);
    let server = world.start_opencode();
    every_file_loads(&world, &server);
    world.set_env("OPENCODE_BASE_URL", &server.url);
    world
        .run(&["doctor", "--quick"])
        .ok()
        .prints("[OK  ] server")
        .prints(&server.url);
    the_coordinator_asks_before_what_is_guarded(&world, &server, &model);
}

#[test]
fn in_opencode_2_the_team_loads_casts_itself_and_is_reached_through_a_link() {
    let (world, model) = odd_team(Version::V2);
    let server = world.start_opencode();
    every_file_loads(&world, &server);
    the_coordinator_asks_before_what_is_guarded(&world, &server, &model);
    the_coordinator_casts_on_yes(&world, &server, &model);
    a_member_reads_a_team_linked_a_moment_ago(&world, &server, &model);
}

#[test]
fn doctor_names_each_agent_that_opencode_2_skips_or_leaves_unguarded() {
    let mut world = new_team();
    world.use_opencode(Version::V2);
    let _model = world.start_model(json!([]));
    let skipped = [
        "permission:\n  *: deny",
        "description: [a]",
        "hidden: maybe",
        "steps: 0",
        "temperature: warm",
        "tools: {bash: deny}",
        "permission: {websearch: {'*': deny}}",
        "permissions: [{action: shell, effect: deny}]",
    ];
    let unguarded = "permission: {bash: deny}\ndisabled: false";
    let sound =
        "model: mock/fast#high\npermissions: [{action: shell, resource: '*', effect: deny}]";
    let files = skipped
        .iter()
        .enumerate()
        .map(|(number, yaml)| (format!("skipped-{number}"), *yaml));
    let files: Vec<_> = files
        .chain([("unguarded".into(), unguarded), ("sound".into(), sound)])
        .collect();
    for (name, yaml) in &files {
        world.write(
            format!(".opencode/agents/{name}.md"),
            format!("---\n{yaml}\n---\nHelp.\n"),
        );
    }
    let agents = listed(&world, &world.start_opencode(), "agent");
    let shell = |name| {
        Agent(named(&agents, name), Version::V2)
            .action("shell", "*")
            .clone()
    };
    assert_eq!([shell("unguarded"), shell("sound")], ["allow", "deny"]);
    let report = world.run(&["doctor", "--quick"]).stdout;
    for (name, yaml) in &files {
        let is_loaded = agents.iter().any(|agent| agent["id"] == *name);
        assert_eq!(is_loaded, !name.starts_with("skipped"), "{yaml}");
        assert_eq!(
            report.contains(&format!("/{name}.md:")),
            name != "sound",
            "{yaml}\n{report}"
        );
    }
}

/// A team with awkward names, whose user has OpenCode ask before every command and edit.
fn odd_team(version: Version) -> (World, Model) {
    let mut world = new_team();
    world.use_opencode(version);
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
    (world, model)
}

fn every_file_loads(world: &World, server: &OpenCode) {
    let agents = listed(world, server, "agent");
    let agent = |name| Agent(named(&agents, name), world.opencode);
    for name in [
        "lead",
        "frontend",
        "backend",
        "tester",
        "zoe-o-neil",
        "007",
        "squad-title",
    ] {
        let member = agent(name);
        assert_eq!(member.0["mode"], "subagent");
        assert!(member.prompt().starts_with("You are "));
        assert_eq!(
            [member.action("edit", "*"), member.action("shell", "*")],
            ["allow", "allow"]
        );
        assert_eq!(
            *member.field("/options", "/request/body"),
            json!({}),
            "{name} would send a stray key to the provider"
        );
    }
    let odd = agent("zoe-o-neil");
    assert_eq!(
        odd.0["description"],
        "Zoë O'Neil — Ops: \"on\" call --- mode: primary # | {x}"
    );
    assert_eq!(odd.0["model"]["providerID"], "mock");
    assert_eq!(odd.field("/model/modelID", "/model/id"), "strong");
    assert!(!agent("title").prompt().contains("squad-oc"));

    let squad = agent("squad");
    assert_eq!(squad.0["mode"], "primary");
    assert_eq!(
        [
            squad.action("subagent", "*"),
            squad.action("shell", "squad-oc cast *"),
            squad.action("shell", "*")
        ],
        ["allow", "allow", "ask"]
    );

    let [skills, commands] = ["skill", "command"].map(|kind| listed(world, server, kind));
    for name in ["squad-team", "squad-handoff", "squad-tools"] {
        assert!(
            named(&skills, name)["description"]
                .as_str()
                .unwrap()
                .starts_with("Use to")
        );
    }
    for name in "status cast review brief config capacity git-health generate workflow".split(' ') {
        assert!(named(&commands, &format!("squad-{name}"))["description"].is_string());
    }
}

fn the_coordinator_asks_before_what_is_guarded(world: &World, server: &OpenCode, model: &Model) {
    let shell = |command| json!({"tools": [world.opencode.shell(command)]});
    model.set_rules(json!([
        {"user": "^Run", "turns": [shell("squad-oc status"), shell("squad-oc task run 1 --no-sandbox")]},
        {"user": "^Merge", "turns": [{"tools": [{"name": "squad_merge", "args": {"id": 1}}]}]},
    ]));
    for (text, guarded) in [("Run", "1 --no-sandbox"), ("Merge", "squad_merge")] {
        let asked = Chat::open(world, server).say_until_asked("squad", text);
        assert!(asked.to_string().contains(guarded), "{asked}");
    }
}

fn the_coordinator_casts_on_yes(world: &World, server: &OpenCode, model: &Model) {
    let bash = |command| world.opencode.shell(command);
    let casting = [
        bash("squad-oc cast --add \"Mobile\" --role \"iOS Developer\""),
        bash("squad-oc cast --remove \"Frontend\""),
    ];
    model.set_rules(json!([
        {"user": "^Set up the team for a tide app", "system": "Shall I cast this team",
         "turns": [{"tools": [bash("squad-oc charter")]}, {"text": "Add Mobile, remove Frontend. Shall I cast this team?"}]},
        {"user": "^yes", "turns": [{"tools": casting}, {"tools": [bash("squad-oc status")]}, {"text": "Done"}]},
    ]));
    let chat = Chat::open(world, server);
    chat.say("squad", "Set up the team for a tide app");
    assert!(model.requests().last().unwrap().results[0].contains("Frontend (agent `frontend`)"));
    chat.say("squad", "yes");
    let ids = members(world, "id");
    assert!(ids.contains(&"mobile".into()) && !ids.contains(&"frontend".into()));

    Chat::open(world, server).command("squad-cast", "a kiln");
    let request = model.requests().pop().unwrap();
    assert!(request.system.starts_with("You are Squad"));
    let asked = request.user;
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
    let delegation = world.opencode.subagent("backend", "What is your remit?");
    model.set_rules(json!([
        {"user": "^Ask Backend", "turns": [{"tools": [delegation]}]},
        {"user": "your remit", "system": "run `squad-oc charter backend`", "turns": [{"tools": [world.opencode.shell("squad-oc charter backend")]}]},
    ]));
    Chat::open(world, server).say("squad", "Ask Backend");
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
