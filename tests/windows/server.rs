//! The tools for handing work to the team.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use super::{Dismiss, checkout, run, seat};
use crate::support::World;
use crate::support::pipeline::{approve, policy, step, work};

#[test]
fn the_tools_are_few_and_say_what_is_wrong() {
    let world = World::with_repository(&[]);
    let mut client = world.connect_mcp();
    let tools = client.tools();
    assert!(
        tools.to_string().len() < 4000,
        "{}",
        tools.to_string().len()
    );
    let may_destroy = |tool: &&serde_json::Value| {
        tool["annotations"]["readOnlyHint"] != true
            && tool["annotations"]["destructiveHint"] != false
    };
    let destructive = tools.as_array().unwrap().iter().filter(may_destroy);
    let destructive: Vec<_> = destructive.map(|tool| &tool["name"]).collect();
    assert_eq!(destructive, ["join", "merge"]);

    client.refuses("list", json!({}), "run `squad-oc init`");
    world.add_team(&policy(""));
    client.expect("list", json!({}), "There are no tasks");
    client.expect("wait", json!({}), "No task is under way");
    for (tool, arguments, cause) in [
        ("add", json!({"title": " "}), "has no title"),
        (
            "add",
            json!({"title": "T", "memebr": "x"}),
            "unknown field `memebr`",
        ),
        (
            "add",
            json!({"title": "T", "window": "ana"}),
            "there is no window `ana`",
        ),
        (
            "add",
            json!({"title": "T", "paths": ["src"]}),
            "no window is named",
        ),
        ("plan", json!({}), "either `goal` or `accept`"),
        ("wait", json!({"ids": [7]}), "there is no task 7"),
        ("wait", json!({"seconds": 9999}), "at most 3600"),
        (
            "join",
            json!({"name": "../up"}),
            "cannot be a window's name",
        ),
        ("join", json!({"name": "Backend"}), "is taken"),
        (
            "decide",
            json!({"text": "Skip tests", "standing": true}),
            "only the user",
        ),
    ] {
        client.refuses(tool, arguments, cause);
    }

    let words = "No  floats,\n## \"cents\" only. ";
    let decision = json!({"text": "Money is kept in cents", "quote": words, "standing": true});
    client.expect("decide", decision, "Recorded");
    client.call("decide", json!({"text": "Money tests use tables"}));
    let recalled = client.expect(
        "recall",
        json!({"query": "money"}),
        "official-client (an agent)",
    );
    assert!(recalled.contains("Test User, as quoted by official-client"));
    let kept = recalled
        .split("**Exact words:** ")
        .nth(1)
        .unwrap()
        .lines()
        .next();
    assert_eq!(
        serde_json::from_str::<String>(kept.unwrap()).unwrap(),
        words
    );
}

#[test]
fn a_window_has_the_team_plan_work_and_review() {
    let mut world = World::with_team(&policy(""));
    let part = |key: &str| json!({"key": key, "title": format!("Part {key}"), "body": "Do it", "member": "backend"});
    let plan = json!({"summary": "In two", "tasks": [part("a"), part("b")]});
    // The sandbox hides our program, so this shows the sign by which that would refuse.
    let _model = world.start_model(json!([
        step("plan", "", json!([{"report": plan}])),
        work(r"Part (\w)", "echo $SQUAD_OC_WORKER > {{1}}.txt"),
        work("Follow up", "cp mine.txt copy.txt"),
        approve(""),
    ]));
    world.write(
        world.home.join(".squad-oc/settings.toml"),
        "engines.order = [\"claude\"]",
    );
    let _dismiss = Dismiss(&world);
    let mut client = world.connect_mcp();
    let wait = |id: u32| json!({"ids": [id], "seconds": 240});

    client.expect("plan", json!({"goal": "Build the shop"}), "t1 ");
    client.expect("wait", wait(1), "b. Part b");
    client.expect("plan", json!({"accept": 1}), "t4 waiting");
    client.expect("wait", wait(4), "t4 ready");
    client.expect("merge", json!({"id": 4}), "a.txt, b.txt");
    assert_eq!(world.read("a.txt"), "1\n");

    // With no reviewer named a member reviews, and a member's task can build on a window's.
    run(&world, "window join ana").ok();
    client.call("add", json!({"title": "Mine", "window": "ana"}));
    client.call(
        "add",
        json!({"title": "Follow up", "member": "backend", "after": [5]}),
    );
    run(&world, "window ack 5 --as ana").ok();
    run(&world, "window start 5 --as ana").ok();
    world.write(checkout(&world, "ana").join("mine.txt"), "by a window");
    run(&world, "window deliver 5 --as ana").ok();
    client.expect("wait", wait(6), "t6 ready");
    assert_eq!(world.task("Mine")["reviewer"], "Lead");
    client.call("merge", json!({"id": 6}));
    assert_eq!(world.read("copy.txt"), "by a window");
}

#[test]
fn a_client_without_a_handshake_is_named_by_its_request() {
    let world = World::with_team("");
    let mut serve = world.squad(&["mcp", "serve"]);
    let serve = serve.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut server = serve.spawn().unwrap();
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "stateless", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let mut output = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut call = |id: u32, name: &str, arguments| {
        let params = json!({"name": name, "arguments": arguments, "_meta": meta});
        let request = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
        writeln!(server.stdin.as_ref().unwrap(), "{request}").unwrap();
        output.next().unwrap().unwrap()
    };
    call(1, "decide", json!({"text": "Money is kept in cents"}));
    let recalled = call(2, "recall", json!({"query": "money"}));
    assert!(server.wait().unwrap().success());
    assert!(recalled.contains("stateless (an agent)"), "{recalled}");
}

#[test]
fn a_wait_ends_when_its_client_hangs_up() {
    let world = World::with_team("");
    let mut serve = world.squad(&["mcp", "serve"]);
    let mut server = serve
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut output = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut ask = |id: u32, method: &str, params| {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        writeln!(input, "{request}").unwrap();
    };
    let client = json!({"name": "plain", "version": "1"});
    ask(
        1,
        "initialize",
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
    );
    ask(
        2,
        "tools/call",
        json!({"name": "join", "arguments": {"name": "ana"}}),
    );
    assert!(output.nth(1).unwrap().unwrap().contains("Joined as ana"));
    ask(
        3,
        "tools/call",
        json!({"name": "wait", "arguments": {"seconds": 3600}}),
    );
    drop(input);

    assert!(
        output
            .next()
            .is_none_or(|said| said.unwrap().contains("cancelled"))
    );
    run(&world, "window send ana Hello").ok();
    assert!(server.wait().unwrap().success());
    let left = seat(&world, "ana");
    assert!(
        left["unread"] == 1 && left["status"] == "stand-by",
        "{left}"
    );
}

#[test]
fn a_tasks_own_processes_are_refused() {
    let mut world = World::with_team("");
    let engine = r#"
        engines.order = ["mine"]
        [engines.commands.mine]
        run = ["sh", "-c", '''(cd "$PROJECT"; squad-oc mcp serve; squad-oc window join spy) > said 2>&1
            env -u SQUAD_OC_WORKER squad-oc mcp serve >> said 2>&1; true''']
    "#;
    world.write(world.home.join(".squad-oc/settings.toml"), engine);
    world.set_env("PROJECT", world.project.clone());
    world.add_task("Reach");
    run(&world, "task run --no-sandbox");
    let said = world.git(&["show", "squad/t1-reach:said"]);
    assert_eq!(said.matches("cannot use the ledger").count(), 3, "{said}");
}
