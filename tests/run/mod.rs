//! `run` and `server`, through real OpenCode.

mod attached;
mod default_server;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::{Model, World, free_port};

fn team(rules: Value) -> (World, Model) {
    let mut world = World::with_repository(&[("README.md", "A project\n")]);
    world.run(&["init", "--preset", "default"]).ok();
    let model = world.start_model(rules);
    (world, model)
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
        .run(&["doctor", "--quick"])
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
        let healthy = r#"{"pid": 1, "version": "2.2.5"}"#;
        let agents = r#"{"data": [{"id": "squad", "model": {"providerID": "a", "id": "b"}}]}"#;
        let answers = [("", true), ("", true), (healthy, false), (agents, false)];
        let mut answers = answers.into_iter();
        // Those that are never answered stay open.
        let mut waiting = Vec::new();
        for mut stream in listener.incoming().map(Result::unwrap) {
            let mut request = [0; 4096];
            let _ = stream.read(&mut request);
            let is_for_events = request.starts_with(b"GET /api/event");
            let Some((start, endless)) =
                answers.next().or(is_for_events.then_some(("data: ", true)))
            else {
                waiting.push(stream);
                continue;
            };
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
