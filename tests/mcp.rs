use serde_json::{Value, json};

use crate::recall::team_with;
use crate::support::{Model, Version, World};

fn with_server(server: &Value) -> World {
    team_with(&[(
        "mcp-config.json",
        &json!({ "mcpServers": { "s": server } }).to_string(),
    )])
}

#[test]
fn both_dialects_become_opencodes() {
    let conversions = [
        (
            json!({ "type": "stdio", "command": "npx", "args": ["task-runner", "--token", "${T}", "--token-file=secrets.txt"], "env": { "PORT": 80, "API_KEY": "${env:K}" } }),
            json!({ "type": "local", "enabled": true, "command": ["npx", "task-runner", "--token", "{env:T}", "--token-file=secrets.txt"], "environment": { "PORT": "80", "API_KEY": "{env:K}" } }),
        ),
        (
            json!({ "type": "http", "url": "https://u:${P}@${HOST}/mcp", "headers": { "Authorization": "Bearer ${T}" }, "disabled": true }),
            json!({ "type": "remote", "enabled": false, "url": "https://u:{env:P}@{env:HOST}/mcp", "headers": { "Authorization": "Bearer {env:T}" } }),
        ),
        (
            json!({ "command": ["a", "b"], "environment": { "A": "{env:B}" }, "timeout": 9000 }),
            json!({ "type": "local", "enabled": true, "command": ["a", "b"], "environment": { "A": "{env:B}" }, "timeout": 9000 }),
        ),
    ];
    for (given, expected) in conversions {
        let world = with_server(&given);
        world.run(&["mcp", "apply"]).ok();
        let written: Value = serde_json::from_str(&world.read("opencode.json")).unwrap();
        assert_eq!(
            written,
            json!({ "$schema": "https://opencode.ai/config.json", "mcp": { "s": expected } })
        );
    }
}

#[test]
fn apply_keeps_comments_order_and_line_endings() {
    let world = with_server(&json!({ "command": "new" }));
    world.write(
        "mcp-config.json",
        r#"{ /* a pack's */ "mcp": { "s": { "command": "loses" } } }"#,
    );
    let host = "\u{feff}{\n  // Why\n  \"model\": \"a/b\",\n  \"$schema\": \"x\",\n  \"mcp\": {\n    \"s\": {\n      \
        \"type\": \"local\", // Stays\n      \"enabled\": true,\n      \"command\": [\"old\"]\n    },\n    \
        \"own\": { \"enabled\": false },\n  },\n}\n";
    let host = host.replace('\n', "\r\n");
    world.write("opencode.jsonc", &host);
    world
        .run(&["mcp", "list"])
        .ok()
        .prints("s     org     true     false");
    world
        .run(&["doctor", "--quick"])
        .prints("[WARN] mcp servers applied");
    world.run(&["mcp", "apply"]).ok().warns("[\"new\"]");
    assert_eq!(world.read("opencode.jsonc"), host.replace("old", "new"));
    assert!(!world.exists("opencode.json"));
    world
        .run(&["mcp", "apply"])
        .ok()
        .prints("Nothing to change");
    assert_eq!(
        world.run(&["mcp", "list", "--json"]).ok().json()[0]["applied"],
        true
    );
}

#[test]
fn literal_secrets_are_refused_wherever_they_hide_and_never_shown() {
    let secrets = [
        json!({ "command": "a", "args": ["--token=ghp_hidden"] }),
        json!({ "command": "a", "args": ["--api-key", "hidden123"] }),
        json!({ "command": "a", "env": { "A": "${X} sk-hidden" } }),
        json!({ "command": "a", "env": { "A": "${X}ghp_hidden" } }),
        json!({ "command": "a", "env": { "DB_PASSWORD": "hidden123" } }),
        json!({ "url": "https://me:hidden@mcp.invalid" }),
        json!({ "url": "https://mcp.invalid/?token=hidden123" }),
        json!({ "url": "https://mcp.invalid", "headers": { "Authorization": "Bearer hidden123" } }),
    ];
    for server in secrets {
        let world = with_server(&server);
        let refused = world.run(&["mcp", "apply"]).fails(1, "literal secret");
        assert!(
            !refused.to_string().contains("hidden") && !world.exists("opencode.json"),
            "{refused}"
        );
    }
}

#[test]
fn what_cannot_be_used_is_named_and_nothing_is_written() {
    let unusable = [
        (json!({ "type": "pipe" }), "`pipe` is not a type"),
        (json!({ "type": "http" }), "no `url`"),
        (json!({ "args": ["a"] }), "no `command`"),
        (json!({ "command": "${input:name}" }), "cannot fill in"),
    ];
    for (server, cause) in unusable {
        with_server(&server)
            .run(&["mcp", "apply"])
            .fails(1, cause)
            .warns("`s` in .squad/mcp-config.json");
    }
    let world = team_with(&[]);
    world.run(&["mcp", "apply"]).fails(1, "mcp init");
    world.run(&["mcp", "init"]).ok();
    world.run(&["mcp", "init"]).ok().prints("Nothing to change");
    assert_eq!(
        world.run(&["mcp", "list", "--json"]).ok().json()[0]["enabled"],
        false
    );
    world.write("opencode.json", "{\"a\": 1 \"b\": 2}");
    world
        .run(&["mcp", "apply"])
        .fails(1, "cannot read opencode.json");
}

#[test]
fn a_server_is_applied_in_the_layout_that_the_file_has() {
    let flat = json!({ "type": "remote", "enabled": false, "url": "https://mcp.invalid", "oauth": { "clientId": "me" }, "timeout": 9, "codemode": false });
    let timeout = json!({ "catalog": 9, "execution": 9 });
    let nested = json!({ "type": "remote", "disabled": true, "url": "https://mcp.invalid", "oauth": { "client_id": "me" }, "timeout": timeout, "codemode": false });
    let old = json!({ "type": "local", "command": ["old"] });
    let cases = [
        (
            json!({ "timeout": { "startup": 1 } }),
            json!({ "timeout": { "startup": 1 }, "s": flat }),
        ),
        (
            json!({ "servers": old }),
            json!({ "servers": old, "s": flat }),
        ),
        (
            json!({ "servers": { "own": old } }),
            json!({ "servers": { "own": old, "s": nested } }),
        ),
        (
            json!({ "s": old, "servers": {} }),
            json!({ "s": flat, "servers": {} }),
        ),
        (
            json!({ "s": old, "servers": { "s": old } }),
            json!({ "s": flat, "servers": { "s": nested } }),
        ),
    ];
    let shared = json!({ "mcp": { "servers": { "s": nested } } });
    let world = team_with(&[("mcp-config.json", &shared.to_string())]);
    for (before, after) in cases {
        world.write("opencode.json", json!({ "mcp": before }).to_string());
        world.run(&["mcp", "apply"]).ok();
        let written: Value = serde_json::from_str(&world.read("opencode.json")).unwrap();
        assert_eq!(written["mcp"], after);
        assert_eq!(
            world.run(&["mcp", "list", "--json"]).ok().json()[0]["applied"],
            true
        );
    }
}

/// `example` is in version 1's layout, and `far` in version 2's.
fn with_both_layouts(version: Version) -> (World, Model) {
    let mut world = team_with(&[]);
    world.use_opencode(version);
    world.write(
        "opencode.json",
        r#"{"mcp": {"example": {"enabled": false}, "servers": {}}}"#,
    );
    world.run(&["mcp", "init"]).ok();
    let far = json!({ "type": "http", "url": "https://${MCP_HOST}/x", "enabled": false, "timeout": 9000 });
    world.write(
        "mcp-config.json",
        json!({ "mcp": { "far": far } }).to_string(),
    );
    world.run(&["mcp", "apply"]).ok();
    world.set_env("MCP_HOST", "mcp.invalid");
    let model = world.start_model(json!([]));
    (world, model)
}

#[test]
fn opencode_1_loads_what_was_applied() {
    let (world, _model) = with_both_layouts(Version::V1);
    let servers = world.start_opencode().get("/config", &world.project)["mcp"].take();
    assert_eq!(servers["far"]["url"], "https://mcp.invalid/x");
    assert_eq!(servers["far"]["enabled"], false);
    assert_eq!(servers["far"]["timeout"], 9000);
    assert_eq!(
        servers["example"]["command"],
        json!(["your-mcp-server", "--stdio"])
    );
}

#[test]
fn opencode_2_loads_what_was_applied() {
    let (world, _model) = with_both_layouts(Version::V2);
    let entries = world.start_opencode().get("/api/config", &world.project);
    let mut entries = entries.as_array().unwrap().iter();
    let servers = entries
        .find_map(|entry| entry.pointer("/info/mcp/servers"))
        .unwrap();
    assert_eq!(servers["far"]["url"], "https://mcp.invalid/x");
    assert_eq!(servers["far"]["timeout"]["execution"], 9000);
    assert_eq!(
        servers["example"]["command"],
        json!(["your-mcp-server", "--stdio"])
    );
    assert_eq!(
        [&servers["far"]["disabled"], &servers["example"]["disabled"]],
        [true, true]
    );
}

#[test]
fn a_pack_needs_a_yes_for_each_way_in_which_opencode_2_runs_code() {
    let world = team_with(&[]);
    let config = json!({ "plugins": [{ "package": "./skills/x" }], "mcp": { "servers": { "s": { "command": ["a"] } } } });
    let pack = world.home.join("pack");
    world.write(pack.join(".opencode/opencode.json"), config.to_string());
    world.write(pack.join(".opencode/plugins/folder/index.ts"), "");
    world.write(pack.join(".opencode/cli.json"), "{}");
    let before = world.files();
    let shown = world
        .run(&["pack", pack.to_str().unwrap()])
        .fails(1, "--yes")
        .to_string();
    for hazard in [
        "plugins = ",
        "mcp = ",
        "folder/index.ts: OpenCode may",
        "cli.json: OpenCode may",
    ] {
        assert!(shown.contains(hazard), "{shown}");
    }
    assert!(world.files() == before);
}
