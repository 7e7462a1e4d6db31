//! `run` and `server`, through real OpenCode.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::{Model, Outcome, World, bash, free_port, is_running, signal, wait_until};

fn team(rules: Value) -> (World, Model) {
    let mut world = World::with_repository(&[("README.md", "A project\n")]);
    world.run(&["init", "--preset", "default"]).ok();
    let model = world.start_model(rules);
    (world, model)
}

fn start(world: &World, args: &[&str]) -> Child {
    let mut command = world.squad(args);
    command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn finish(child: Child) -> Outcome {
    child.wait_with_output().unwrap().into()
}

fn spans(world: &World, last: usize) -> Value {
    world
        .run(&["traces", "--json", "--last", &last.to_string()])
        .ok()
        .json()
}

/// Answers every request with `status`, and keeps the requests' headers.
fn foreign_service(listener: TcpListener, status: &'static str) -> impl FnOnce() -> String {
    let (heard, address) = (
        Arc::new(Mutex::new(String::new())),
        listener.local_addr().unwrap(),
    );
    let log = heard.clone();
    let serving = std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            if head == ["quit"] {
                return;
            }
            log.lock()
                .unwrap()
                .push_str(&head.join("\n").to_lowercase());
            let _ = write!(
                stream,
                "HTTP/1.1 {status}\r\nconnection: close\r\n\r\n<html>"
            );
        }
    });
    move || {
        std::net::TcpStream::connect(address)
            .unwrap()
            .write_all(b"quit\n\n")
            .unwrap();
        serving.join().unwrap();
        heard.lock().unwrap().clone()
    }
}

#[test]
fn bad_input_and_wrong_addresses_name_the_cause() {
    World::new()
        .run(&["run", "-p", "hi"])
        .fails(1, "squad-oc init");
    let (mut world, _model) = team(json!([]));
    world.run(&["run"]).fails(2, "--prompt");
    world.run(&["run", "-p", " \n"]).fails(2, "empty");
    world.run(&["run", "--file", "-"]).fails(2, "empty");
    world
        .run(&["run", "--file", "gone.md"])
        .fails(1, "no file gone.md");
    world
        .run(&["run", "-p", "hi", "--model", "sonnet"])
        .fails(2, "provider/id");
    world
        .run(&["run", "-p", "hi", "--url", "ftp://127.0.0.1"])
        .fails(2, "not a server's address");

    let dead = format!("127.0.0.1:{}", free_port());
    world.set_env("OPENCODE_BASE_URL", &dead);
    world
        .run(&["run", "-p", "hi"])
        .fails(1, &format!("no server answers at http://{dead}"));
    assert_eq!(
        world.run(&["server", "status", "--json"]).ok().json()["running"],
        false
    );
    world
        .run(&["doctor"])
        .prints(&format!("No server is running at http://{dead}"));

    for (status, cause) in [
        ("200 OK", "is not OpenCode"),
        ("404 No", "is not OpenCode"),
        ("401 No", "password"),
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = listener.local_addr().unwrap().to_string();
        let stop = foreign_service(listener, status);
        world
            .run(&["run", "-p", "hi", "--url", &url])
            .fails(1, cause);
        world
            .run(&["server", "status", "--url", &url])
            .fails(1, cause);
        stop();
    }
}

#[test]
fn an_endless_reply_or_event_is_refused() {
    let (world, _model) = team(json!([]));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        let healthy = r#"{"healthy": true, "version": "1"}"#;
        for (start, endless) in [("", true), (healthy, false), ("data: ", true)] {
            let (mut stream, _) = listener.accept().unwrap();
            let _ = stream.read(&mut [0; 4096]);
            write!(
                stream,
                "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{start}"
            )
            .unwrap();
            while endless && stream.write_all(&[b'x'; 1 << 16]).is_ok() {}
        }
    });
    for cause in ["is not OpenCode", "an event is larger than 64 MiB"] {
        world
            .run(&["run", "-p", "hi", "--url", &url])
            .fails(1, cause);
    }
}

#[test]
fn an_attached_server() {
    let (mut world, model) = team(json!([]));
    let cautious = "---\nmode: subagent\npermission:\n  bash: ask\n---\nYou are cautious.\n";
    world.write(".opencode/agents/cautious.md", cautious);
    let server = world.start_opencode();
    world.set_env("OPENCODE_BASE_URL", &server.url);

    the_reply_streams_and_is_traced(&world, &model);
    the_named_agent_and_model_answer(&world, &model);
    failures_exit_1_with_the_cause(&world, &model);
    subagents_are_counted_and_their_requests_refused(&world, &model);
    a_person_at_a_terminal_decides(&world, &model);
    an_interrupt_aborts_the_work(&world, &model);
    a_new_member_disturbs_no_other_work(&world, &model);

    model.set_rules(json!([{"turns": [{"hang": true}]}]));
    let waiting = start(&world, &["run", "-p", "outlive the server"]);
    wait_until("the model is asked", || {
        !model.requests_about("outlive").is_empty()
    });
    drop(server);
    finish(waiting).fails(1, "lost the connection");
}

fn the_reply_streams_and_is_traced(world: &World, model: &Model) {
    let gate = world.home.join("gate");
    model.set_rules(json!([{"turns": [
        {"text": "Looking", "tools": [bash("echo seen")]},
        {"text": "Done \u{1b}[31mnow", "wait_for": gate},
    ]}]));
    let mut child = start(world, &["run", "-p", "- look around"]);
    let mut first = [0; 7];
    child
        .stdout
        .as_mut()
        .unwrap()
        .read_exact(&mut first)
        .unwrap();
    assert_eq!(&first, b"Looking");
    world.write(&gate, "");
    let outcome = finish(child)
        .ok()
        .warns("bash echo seen")
        .warns("2100 tokens, $0.0064");
    assert_eq!(outcome.stdout, "\nDone [31mnow\n");
    assert!(model.requests()[0].system.contains("You are Squad"));

    let spans = spans(world, 0);
    let names: Vec<_> = spans
        .as_array()
        .unwrap()
        .iter()
        .map(|span| &span["name"])
        .collect();
    assert_eq!(
        names,
        [
            "gen_ai.chat",
            "gen_ai.execute_tool",
            "gen_ai.chat",
            "squad-oc.run"
        ]
    );
    assert_eq!(spans[0]["prompt"], "- look around");
    assert_eq!(spans[0]["cacheReadTokens"], 200);
    assert_eq!(spans[1]["parentSpanId"], spans[3]["spanId"]);
    assert!(
        !world
            .git(&["status", "--porcelain", "--untracked-files"])
            .contains("traces")
    );
}

fn the_named_agent_and_model_answer(world: &World, model: &Model) {
    let token = format!("ghp_{}", "a1".repeat(18));
    model.set_rules(json!([{"turns": [{"text": format!("Hello {token}")}]}]));
    let text = "\u{feff}Grüße".encode_utf16().flat_map(u16::to_le_bytes);
    world.write(world.home.join("prompt.txt"), text.collect::<Vec<_>>());
    let args = [
        "run",
        "--file",
        "../home/prompt.txt",
        "--agent",
        "TESTER",
        "--model",
        "mock/unpriced",
        "--json",
    ];
    let report = world.run(&args).ok().json();
    assert_eq!(report["reply"], format!("Hello {token}"));
    assert_eq!(
        (&report["tokens"], &report["cost"]),
        (&json!(1050), &Value::Null)
    );
    let request = model.requests().pop().unwrap();
    assert_eq!((&*request.user, &*request.model), ("Grüße", "unpriced"));
    assert!(request.system.contains("You are Tester"));
    world
        .run(&["traces", "--last", "1"])
        .ok()
        .prints("unpriced  run: tester");
    assert_eq!(spans(world, 2)[0]["completion"], "Hello [redacted]");
}

fn failures_exit_1_with_the_cause(world: &World, model: &Model) {
    let spent = json!({"error": {"message": "You exceeded your current quota"}});
    model.set_rules(json!([
        {"user": "key", "turns": [{"error": {"status": 401}}]},
        {"user": "later", "turns": [{"error": {"status": 429, "headers": {"retry-after": "3600"}}}]},
        {"user": "spent", "turns": [{"error": {"status": 429, "body": spent}}]},
        {"user": "blip", "times": 1, "turns": [{"error": {"status": 503, "headers": {"retry-after": "0"}}}]},
    ]));
    world
        .run(&["run", "-p", "key"])
        .fails(1, "scripted error 401")
        .warns("opencode auth login");
    assert_eq!(spans(world, 1)[0]["status"], "ERROR");
    let report = world
        .run(&["run", "-p", "later", "--json"])
        .fails(1, "limit is reached, until");
    assert!(report.json()["error"].is_string());
    world.run(&["run", "-p", "spent"]).fails(1, "current quota");
    world
        .run(&["run", "-p", "blip"])
        .ok()
        .warns("trying again")
        .prints("ok");
    world
        .run(&["run", "-p", "x", "--agent", "nobody"])
        .fails(1, "no agent `nobody`")
        .warns("tester");
    world
        .run(&["run", "-p", "x", "--model", "mock/none"])
        .fails(1, "Model not found: mock/none");
}

fn subagents_are_counted_and_their_requests_refused(world: &World, model: &Model) {
    let task = json!({"name": "task", "args": {"description": "d", "prompt": "touch it", "subagent_type": "cautious"}});
    let usage = |input: u32| json!({"input": input, "cached": 0, "output": 0});
    model.set_rules(json!([
        {"user": "delegate", "turns": [{"tools": [task, task], "usage": usage(500)}, {"text": "Both done", "usage": usage(500)}]},
        {"user": "touch it", "turns": [{"tools": [bash("touch asked")], "usage": usage(1000)}, {"text": "aside", "usage": usage(1000)}]},
    ]));
    let outcome = world.run(&["run", "-p", "delegate"]).ok();
    let outcome = outcome
        .warns("no terminal to ask at: bash touch asked")
        .warns("5000 tokens, $0.0150");
    assert_eq!(outcome.stdout, "Both done\n");
    assert!(!world.exists("asked"));
    let told = model.requests_about("touch it").pop().unwrap().results;
    assert!(told[0].contains("Nobody is here"), "{told:?}");
}

fn a_person_at_a_terminal_decides(world: &World, model: &Model) {
    model.set_rules(json!([{"turns": [{"tools": [bash("touch asked")]}]}]));
    for (answer, allowed) in [("n\n", false), ("y\n", true)] {
        let mut command = world.command("python3");
        command.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])"]);
        command.args(["squad-oc", "run", "-p", "go", "--agent", "cautious"]);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(answer.as_bytes())
            .unwrap();
        finish(child)
            .prints("Allow bash touch asked? [y/N]")
            .prints("ok");
        assert_eq!(world.exists("asked"), allowed);
    }
}

fn an_interrupt_aborts_the_work(world: &World, model: &Model) {
    model.set_rules(
        json!([{"turns": [{"tools": [bash("echo $$ > pid.new; mv pid.new pid; sleep 100")]}]}]),
    );
    let child = start(world, &["run", "-p", "sleep"]);
    wait_until("the command runs", || world.exists("pid"));
    signal(child.id(), "INT");
    finish(child).fails(1, "stopped");
    let pid = world.read("pid").trim().parse().unwrap();
    assert!(!is_running(pid));
}

fn a_new_member_disturbs_no_other_work(world: &World, model: &Model) {
    let gate = world.home.join("second gate");
    model.set_rules(
        json!([{"user": "long job", "turns": [{"text": "Finished", "wait_for": gate}]}]),
    );
    let other = start(world, &["run", "-p", "long job"]);
    wait_until("the other work runs", || {
        !model.requests_about("long job").is_empty()
    });
    world
        .run(&["cast", "--add", "Designer", "--model", "mock/strong"])
        .ok();
    // With no lock to go by, as for work that was started in OpenCode itself.
    std::fs::remove_dir_all(world.home.join(".squad-oc/server/loaded")).unwrap();
    world
        .run(&["run", "-p", "while busy", "--agent", "designer"])
        .ok()
        .warns("busy");
    world.write(&gate, "");
    finish(other).ok().prints("Finished");
    let request = model.requests_about("while busy").remove(0);
    assert!(request.system.contains("You are Designer"));
    assert_eq!(request.model, "strong");

    world.run(&["run", "-p", "when idle"]).ok();
    let offered = model.requests_about("when idle")[0].body["tools"].to_string();
    assert!(offered.contains("designer"));
}

/// Holds port 4096 against other copies of this test, and stops the server that the test started.
struct DefaultPort<'a> {
    world: &'a World,
    _lock: std::fs::File,
}

impl<'a> DefaultPort<'a> {
    fn take(world: &'a World) -> Self {
        let lock =
            std::fs::File::create(std::env::temp_dir().join("squad-oc-port-4096.lock")).unwrap();
        lock.lock().unwrap();
        TcpListener::bind("127.0.0.1:4096").expect("this test needs port 4096 to be free");
        Self { world, _lock: lock }
    }
}

impl Drop for DefaultPort<'_> {
    fn drop(&mut self) {
        self.world.run(&["server", "stop"]);
    }
}

#[test]
fn the_default_server_is_started_once_and_keeps_its_password_to_itself() {
    let (world, model) = team(json!([
        {"user": "sleep", "turns": [{"tools": [bash("echo $$ > pid.new; mv pid.new pid; sleep 100")]}]},
    ]));
    let _port = DefaultPort::take(&world);
    world.run(&["server", "stop"]).ok().prints("No server");

    let both = [1, 2]
        .map(|_| start(&world, &["run", "-p", "hello"]))
        .map(|child| finish(child).ok());
    assert_eq!(
        both.iter()
            .filter(|run| run.stderr.contains("Started"))
            .count(),
        1
    );
    assert_eq!(model.requests().len(), 2);
    let status = world.run(&["server", "status", "--json"]).ok().json();
    let password_file = status["passwordFile"].as_str().unwrap();
    #[cfg(unix)]
    {
        let permissions = std::fs::metadata(password_file).unwrap().permissions();
        assert_eq!(
            std::os::unix::fs::PermissionsExt::mode(&permissions) & 0o777,
            0o600
        );
    }
    let stranger = World::new();
    stranger
        .run(&["server", "status"])
        .fails(1, "OPENCODE_SERVER_PASSWORD");
    stranger.run(&["server", "stop"]).fails(1, "did not start");

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let elsewhere = listener.local_addr().unwrap().to_string();
    let heard = foreign_service(listener, "401 No");
    world
        .run(&["run", "-p", "hi", "--url", &elsewhere])
        .fails(1, "password");
    assert!(!heard().contains("authorization"));

    let files = [
        password_file.into(),
        world.home.join(".squad-oc/server/server.json"),
    ];
    let saved = files.each_ref().map(|file| world.read(file));
    let sleeping = start(&world, &["run", "-p", "sleep"]);
    wait_until("the command runs", || world.exists("pid"));
    world.run(&["server", "stop"]).ok().prints("Stopped");
    assert_eq!(finish(sleeping).code, Some(1));
    assert!(!is_running(status["pid"].as_u64().unwrap() as u32));
    wait_until("the command ends", || {
        !is_running(world.read("pid").trim().parse().unwrap())
    });

    // As after a crash: the record is left, and another service has taken the port.
    files
        .iter()
        .zip(saved)
        .for_each(|(file, text)| world.write(file, text));
    let heard = foreign_service(TcpListener::bind("127.0.0.1:4096").unwrap(), "401 No");
    world.run(&["run", "-p", "hi"]).fails(1, "password");
    assert!(!heard().contains("authorization"));

    a_server_that_dies_at_its_start_shows_its_output(&world);
}

fn a_server_that_dies_at_its_start_shows_its_output(world: &World) {
    let broken = world.home.join("bin/opencode");
    world.write(
        &broken,
        "#!/bin/sh\necho cannot find libfoo >&2; exit 127\n",
    );
    world
        .command("chmod")
        .arg("+x")
        .arg(&broken)
        .status()
        .unwrap();
    let mut command = world.squad(&["run", "-p", "hi"]);
    let output = command
        .env("PATH", broken.parent().unwrap())
        .output()
        .unwrap();
    Outcome::from(output).fails(1, "cannot find libfoo");
}
