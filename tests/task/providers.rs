//! Providers and logins that fail, and which OpenCode and model a task may use at all.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::pipeline::{approve, bash, done, step, times, work};
use crate::support::{Version, World, free_port};

fn refusal(status: u16, message: &str) -> Value {
    json!({"error": {"status": status, "body": {"error": {"message": message}}}})
}

/// Changes the user's own configuration of OpenCode.
fn configure(world: &World, change: impl FnOnce(&mut Value)) {
    let path = world.home.join(".config/opencode/opencode.json");
    let mut config = world.read(&path).parse().unwrap();
    change(&mut config);
    world.write(path, config.to_string());
}

#[test]
fn on_opencode_2() {
    a_providers_trouble_is_never_the_tasks(Version::V2);
}

#[test]
fn on_opencode_1() {
    a_providers_trouble_is_never_the_tasks(Version::V1);
}

fn a_providers_trouble_is_never_the_tasks(version: Version) {
    let mut world = World::with_team("");
    world.use_opencode(version);
    let brief = refusal(
        429,
        "You exceeded your current quota. Please retry in 1.2s.",
    );
    let unretried = refusal(402, "Spend limit reached. It resets in 1s.");
    let go_on = json!([done("Went on.")]);
    let model = world.start_model(json!([
        step(
            "work",
            "Flagged",
            json!([refusal(403, "Your input was flagged by moderation")])
        ),
        step("work", "Brief.*interrupted", go_on.clone()),
        step(
            "work",
            "Brief",
            json!([bash("touch read-so-far"), unretried])
        ),
        times(1, step("work", "Minute", json!([brief]))),
        times(
            1,
            step("work", "Overloaded", json!([{"ending": "overloaded"}]))
        ),
        work("", "touch a"),
        approve(""),
    ]));
    for title in ["Flagged", "Brief", "Minute", "Overloaded"] {
        world.add_task(title);
    }

    world.run(&["task", "run"]).fails(1, "1 of 4");

    world.expect_task("Flagged", "needs-you", 0, "moderation refused this task");
    for title in ["Brief", "Minute", "Overloaded"] {
        world.expect_task(title, "ready", 1, "");
    }
    let resumed = &model.requests_about("interrupted")[0];
    assert!(resumed.body.to_string().contains("touch read-so-far"));
    assert_eq!(world.task("Brief")["summary"], "Went on.");

    model.set_rules(json!([{"turns": [refusal(400, "Unsupported parameter in request req_123")]}]));
    for title in ["One", "Two", "Three", "Four"] {
        world.add_task(title);
    }
    world
        .run(&["task", "run", "--jobs", "1"])
        .fails(1, "3 tasks in a row have failed in the same way");
    world.expect_task("One", "needs-you", 0, "Unsupported parameter");
    world.expect_task("Three", "queued", 0, "");

    let resets = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(96);
    let spent = json!({"type": "usage_limit_reached", "message": "No more", "resets_at": resets.as_second()});
    model.set_rules(json!([{"turns": [{"error": {"status": 402, "body": {"error": spent}}}]}]));
    world
        .run(&["task", "run"])
        .fails(1, &format!("limit until {}", resets.strftime("%F %T")));

    a_bad_certificate_stops_the_run(&world);
    world.expect_task("Three", "queued", 0, "");
}

fn a_bad_certificate_stops_the_run(world: &World) {
    let openssl = |arguments: &str| {
        let mut command = world.command("openssl");
        command
            .args(arguments.split(' '))
            .current_dir(&world.home)
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        command.spawn().unwrap()
    };
    let made = openssl("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1 -keyout key -out cert").wait();
    assert!(made.unwrap().success());
    let port = free_port();
    let mut server = openssl(&format!(
        "s_server -www -key key -cert cert -accept 127.0.0.1:{port}"
    ));
    let mut said = BufReader::new(server.stdout.as_mut().unwrap()).lines();
    assert!(said.any(|line| line.unwrap() == "ACCEPT"));
    configure(world, |config| {
        config["provider"]["mock"]["options"]["baseURL"] =
            format!("https://127.0.0.1:{port}/v1").into();
    });

    let outcome = world.run(&["task", "run"]);

    server.kill().unwrap();
    server.wait().unwrap();
    outcome
        .fails(1, "does not trust its provider's certificate")
        .warns("NODE_EXTRA_CA_CERTS");
}

/// A login whose token has expired. It counts its loads, and saves a new token through its server.
const LOGIN_PLUGIN: &str = r#"
import fs from "node:fs";
const home = process.env.HOME;
export const Login = async ({ client }) => ({ auth: { provider: "mock", methods: [], loader: async () => {
  fs.appendFileSync(`${home}/loads`, "x");
  return { fetch: async (url, request) => {
    const failures = Number(fs.readFileSync(`${home}/failures`, "utf8"));
    fs.writeFileSync(`${home}/failures`, String(failures - 1));
    if (failures > 0) throw new Error("Token refresh failed: 401");
    await client.auth.set({ path: { id: "mock" }, body: { type: "api", key: "dummy-renewed" } });
    return fetch(url, request);
  } };
} } });
"#;

#[test]
fn a_login_is_renewed_once_for_all_jobs_and_never_through_a_proxy() {
    let mut world = World::with_team("");
    world.use_opencode(Version::V1);
    let _model = world.start_model(json!([work("", "touch a"), approve("")]));
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    proxy.set_nonblocking(true).unwrap();
    world.set_env(
        "HTTP_PROXY",
        format!("http://{}", proxy.local_addr().unwrap()),
    );
    let logins = world.home.join(".local/share/opencode/auth.json");
    world.write(
        &logins,
        r#"{"mock": {"type": "api", "key": "dummy-expired"}}"#,
    );
    world.write(
        world.home.join(".config/opencode/plugins/login.js"),
        LOGIN_PLUGIN,
    );
    world.write(world.home.join("failures"), "1");
    for title in ["One", "Two"] {
        world.add_task(title);
    }

    world.run(&["task", "run", "--jobs", "2"]).ok();

    assert_eq!(world.read(world.home.join("loads")), "x");
    assert!(world.read(&logins).contains("dummy-renewed"));
    assert!(proxy.accept().is_err(), "nothing went to the proxy");

    world.write(world.home.join("failures"), "100");
    world.add_task("Three");
    world
        .run(&["task", "run"])
        .fails(1, "Token refresh failed")
        .warns("opencode auth login");
    world.expect_task("Three", "queued", 0, "");
}

#[test]
fn dollar_limits_act_on_claude_code_behind_a_gateway() {
    let mut world = World::with_team("[limits]\ntask_usd = 0.001");
    let _model = world.start_model(json!([work("", "touch a"), approve("")]));
    let key = world.env.remove("ANTHROPIC_API_KEY").unwrap();
    world.set_env("ANTHROPIC_AUTH_TOKEN", key);

    let add = [
        "task", "add", "Dear", "--member", "backend", "--engine", "claude", "--run",
    ];
    world.run(&add).fails(1, "1 of 1");

    world.expect_task("Dear", "needs-you", 1, "reaches limits.task_usd");
}

#[test]
fn code_goes_to_a_free_hosted_model_only_by_choice() {
    for version in [Version::V2, Version::V1] {
        let mut world = World::with_team("");
        world.use_opencode(version);
        let model = world.start_model(json!([work("", "touch a"), approve("")]));
        world.env.remove("OPENCODE_DISABLE_FREE_MODELS");
        // OpenCode's own provider, with the stand-in in place of its host.
        configure(&world, |config| {
            let mut hosted = config["provider"]["mock"].take();
            hosted["models"] = json!({"gratis": hosted["models"]["unpriced"]});
            hosted["whitelist"] = json!(["gratis"]);
            hosted["options"].as_object_mut().unwrap().remove("apiKey");
            *config = json!({"enabled_providers": ["opencode"], "provider": {"opencode": hosted}});
        });
        world.add_task("Secret");

        world
            .run(&["task", "run"])
            .fails(1, "you have not chosen to send your code");
        assert!(model.requests().is_empty());
        if version == Version::V2 {
            world
                .run(&["run", "-p", "Hello"])
                .fails(1, "you have not chosen");
            configure(&world, |config| config["model"] = "lapsed/paid".into());
            world.run(&["task", "run"]).fails(1, "lapsed/paid");
            assert!(model.requests().is_empty());
            configure(&world, |config| config["model"] = "opencode/gratis".into());
            world.run(&["task", "run"]).ok();
        }
    }
}

#[cfg(unix)]
#[test]
fn the_settings_name_the_program_and_other_versions_are_refused() {
    use crate::support::{Outcome, signal, wait_until};

    let mut world = World::with_team("");
    let model = world.start_model(json!([
        times(1, step("work", "", json!([{"hang": true}]))),
        work("", "touch a"),
        approve("")
    ]));
    let name = |program: &std::path::Path| {
        let program = program.to_str().unwrap();
        world
            .run(&[
                "config",
                "set",
                "--user",
                "engines.opencode.program",
                program,
            ])
            .ok();
    };
    world.add_task("Any");
    // Version 2 creates a database that version 1 cannot open.
    let first = world.spawn(&["task", "run"]);
    wait_until("the model is asked", || model.requests().len() == 1);
    signal(first.id(), "INT");
    Outcome::of(first);

    let other = world.home.join("opencode");
    for version in ["1.14.48", "opencode v3.0.0"] {
        world.write(&other, format!("#!/bin/sh\necho {version}\n"));
        std::fs::set_permissions(&other, std::os::unix::fs::PermissionsExt::from_mode(0o755))
            .unwrap();
        name(&other);
        for command in [&["task", "run"][..], &["run", "-p", "Hello"]] {
            world
                .run(command)
                .fails(1, "works with version 2, or version 1 from 1.18 on");
        }
        world
            .run(&["doctor", "--quick"])
            .fails(1, "")
            .prints("[FAIL] opencode version");
    }

    name(&Version::V1.program());
    world.run(&["task", "run"]).ok();
    assert!(world.exists(world.home.join(".local/share/opencode/opencode-v1.db")));
    let total = world.run(&["usage", "--json"]).ok().json()["total"].take();
    assert_eq!(
        (&total["tokens"]["total"], &total["calls"]),
        (&json!(3 * 1050), &json!(4)),
        "{total:#}"
    );
}
