//! The server that `run` starts: version 2's background service, or version 1 on port 4096.

use std::net::TcpListener;

use serde_json::json;

use super::{foreign_service, team};
use crate::support::{Outcome, Version, World, bash, is_running, wait_until};

/// Holds port 4096 against other copies of this test, and stops the server that the test started.
struct DefaultPort<'a> {
    world: &'a World,
    _lock: std::fs::File,
}

impl<'a> DefaultPort<'a> {
    fn take(world: &'a World) -> Self {
        let path = std::env::temp_dir().join("squad-oc-port-4096.lock");
        // Another user's run may have made it.
        let lock = std::fs::File::open(&path)
            .or_else(|_| std::fs::File::create(&path))
            .unwrap();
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

fn sleeper() -> serde_json::Value {
    json!([{"user": "sleep", "turns": [{"tools": [bash("echo $$ > pid.new; mv pid.new pid; sleep 100")]}]}])
}

#[track_caller]
fn two_runs_start_one_server(world: &World) {
    let both = [1, 2]
        .map(|_| world.spawn(&["run", "-p", "hello"]))
        .map(|child| Outcome::of(child).ok());
    assert_eq!(
        both.iter()
            .filter(|run| run.stderr.contains("Started"))
            .count(),
        1
    );
}

#[test]
fn the_service_is_shared_and_stopped_only_if_run_started_it() {
    let (world, model) = team(sleeper());
    world.run(&["server", "status"]).ok().prints("No server");
    world.run(&["server", "stop"]).ok().prints("No server");
    two_runs_start_one_server(&world);
    let status = world.run(&["server", "status", "--json"]).ok().json();
    assert_eq!(status["version"], "2.2.5");
    let address = status["url"].as_str().unwrap();
    world.run(&["run", "-p", "hello", "--url", address]).ok();

    let record = status["passwordFile"].as_str().unwrap();
    let saved = world.read(record);
    let sleeping = world.spawn(&["run", "-p", "sleep"]);
    wait_until("the command runs", || world.exists("pid"));
    world.run(&["server", "stop"]).ok().prints("Stopped");
    assert_eq!(Outcome::of(sleeping).code, Some(1));
    assert!(!is_running(status["pid"].as_u64().unwrap() as u32));
    assert!(!is_running(world.read("pid").trim().parse().unwrap()));

    // As after a crash: the record is left, and another service has taken the port.
    world.write(record, saved);
    let heard = foreign_service(
        TcpListener::bind(address.trim_start_matches("http://")).unwrap(),
        "401 No",
    );
    world
        .run(&["run", "-p", "hi", "--url", address])
        .fails(1, "password");
    assert!(!heard().contains("authorization"));

    world.start_service();
    world.run(&["run", "-p", "hello"]).ok().warns("Attached");
    world
        .run(&["server", "stop"])
        .fails(1, "did not start")
        .warns("opencode service stop");
    assert_eq!(
        model.requests_about("sleep").len(),
        1,
        "the stopped turn is not resumed"
    );
}

#[test]
fn the_server_of_version_1_is_started_once_and_keeps_its_password_to_itself() {
    let (mut world, model) = team(sleeper());
    world.use_opencode(Version::V1);
    let _port = DefaultPort::take(&world);
    world.run(&["server", "stop"]).ok().prints("No server");

    two_runs_start_one_server(&world);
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
    let mut stranger = World::new();
    stranger.use_opencode(Version::V1);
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
    let sleeping = world.spawn(&["run", "-p", "sleep"]);
    wait_until("the command runs", || world.exists("pid"));
    world.run(&["server", "stop"]).ok().prints("Stopped");
    assert_eq!(Outcome::of(sleeping).code, Some(1));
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
        "#!/bin/sh\n[ $1 = serve ] || { echo 1.19.5; exit; }\necho cannot find libfoo >&2; exit 127\n",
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
