use serde_json::{Value, json};

use crate::recall::team_with;
use crate::support::World;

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
fn real_opencode_loads_what_was_applied() {
    let mut world = team_with(&[]);
    world.run(&["mcp", "init"]).ok();
    let remote = json!({ "mcp": { "far": { "type": "http", "url": "https://${MCP_HOST}/x", "enabled": false } } });
    world.write("mcp-config.json", remote.to_string());
    world.run(&["mcp", "apply"]).ok();
    world.set_env("MCP_HOST", "mcp.invalid");
    let _model = world.start_model(json!([]));
    let config = world.start_opencode().get("/config", &world.project);
    assert_eq!(config["mcp"]["far"]["url"], "https://mcp.invalid/x");
    assert_eq!(
        config["mcp"]["example"]["command"],
        json!(["your-mcp-server", "--stdio"])
    );
}
