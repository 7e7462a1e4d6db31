use super::*;

const PLUGIN: &str = ".opencode/plugins/squad-oc.ts";
const CLIENTS: [&str; 4] = ["claude", "codex", "cursor", "gemini"];

fn install(world: &World, client: &str, flags: &[&str]) -> crate::support::Outcome {
    world.run(&[&["mcp", "install", client], flags].concat())
}

#[test]
fn it_is_shown_holds_no_path_and_is_undone_without_a_trace() {
    let world = World::with_team("");
    let before = world.files();
    for client in CLIENTS {
        install(&world, client, &["--dry-run"])
            .ok()
            .prints("+name: squad-tools");
        assert!(world.files() == before, "{client}");
        install(&world, client, &[]).ok().prints("\"serve\"");
        install(&world, client, &[])
            .ok()
            .prints("Nothing to change");
        let scratch = world.scratch.path().file_name().unwrap().to_str().unwrap();
        for (path, bytes) in world.files() {
            let text = String::from_utf8(bytes).unwrap();
            assert!(
                !text.contains(scratch) && !text.contains("/debug/"),
                "{path}"
            );
        }
        let undone = install(&world, client, &["--undo", "--json"]).ok().json();
        assert_eq!(undone["files"][0]["change"], "removed");
        assert!(
            world.files() == before && !world.exists(format!(".{client}")),
            "{client}"
        );
        install(&world, client, &["--undo"])
            .ok()
            .prints("Nothing to change");
    }
}

#[test]
fn the_users_own_bytes_stay() {
    let servers =
        "\u{feff}{\n  // Mine\n  \"mcpServers\": {\n    \"own\": { \"command\": \"x\" }\n  }\n}\n";
    let hooks = "{\n  \"hooks\": {\n    \"Stop\": [],\n    \"PreToolUse\": [\n      { \"hooks\": [{ \"command\": \"lint\" }] }\n    ]\n  }\n}\n";
    let own = [
        (".mcp.json", servers.to_owned()),
        (".claude/settings.json", hooks.replace('\n', "\r\n")),
        (
            ".codex/config.toml",
            "# Mine\r\nmodel = 'a'\r\n\r\n[mcp_servers.own]\r\ncommand = 'x'\r\n".into(),
        ),
        (".cursor/mcp.json", servers.replace('\n', "\r\n")),
        (
            ".gemini/settings.json",
            "{\n    \"theme\": \"x\"\n}\n".into(),
        ),
    ];
    let world = World::with_team("");
    own.iter().for_each(|(path, text)| world.write(path, text));
    CLIENTS
        .iter()
        .for_each(|client| _ = install(&world, client, &[]).ok());
    for (path, _) in &own {
        assert!(world.read(path).contains("squad-oc"), "{path}");
    }
    world.write(".cursor/skills/squad-tools/SKILL.md", "mine");
    install(&world, "cursor", &["--undo"])
        .ok()
        .warns("is saved in");
    CLIENTS
        .iter()
        .for_each(|client| _ = install(&world, client, &["--undo"]).ok());
    own.iter()
        .for_each(|(path, text)| assert_eq!(world.read(path), *text));
}

#[test]
fn a_file_that_cannot_take_it_is_named_and_nothing_is_written() {
    let cases = [
        (
            "claude",
            ".mcp.json",
            r#"{"mcpServers": {"squad": {"command": "x"}}}"#,
            "another server",
        ),
        (
            "claude",
            ".claude/settings.json",
            r#"{"hooks": {"PreToolUse": 1}}"#,
            "not a list",
        ),
        ("cursor", ".cursor/mcp.json", "[1]", "JSON object"),
        (
            "gemini",
            ".gemini/settings.json",
            r#"{"mcpServers": []}"#,
            "not an object",
        ),
        (
            "codex",
            ".codex/config.toml",
            "mcp_servers.squad.url = 'x'",
            "another server",
        ),
        ("codex", ".codex/config.toml", "[broken", "line 1"),
    ];
    for (client, path, text, cause) in cases {
        let world = World::with_team("");
        world.write(path, text);
        let before = world.files();
        install(&world, client, &[]).fails(1, cause).warns(path);
        assert!(world.files() == before, "{text}");
    }
}

#[test]
fn opencode_has_it_from_init_and_an_undo_lasts() {
    let world = World::with_team("");
    let before = world.files();
    install(&world, "opencode", &[])
        .ok()
        .prints("Nothing to change");
    world.write(PLUGIN, world.read(PLUGIN) + "// Mine\n");
    install(&world, "opencode", &["--undo"])
        .ok()
        .warns("squad-oc.ts.bak");
    std::fs::remove_file(world.project.join(format!("{PLUGIN}.bak"))).unwrap();
    for args in [&["init"][..], &["upgrade"], &["upgrade", "--force"]] {
        world.run(args).ok();
        assert!(!world.exists(PLUGIN) && !world.exists(".opencode/skills/squad-tools"));
    }
    install(&world, "opencode", &[]).ok().prints("\"serve\"");
    assert!(world.files() == before);
}

#[test]
fn the_plugin_travels_in_a_snapshot_and_the_users_npmrc_is_left_alone() {
    const NPMRC: &str = ".opencode/.npmrc";
    let (world, copy) = (World::new(), World::new());
    world.write(NPMRC, "PRIVATE");
    let snapshot = copy.home.join("team.json");
    let snapshot = snapshot.to_str().unwrap();
    for args in [
        &["init"][..],
        &["upgrade", "--force"],
        &["export", snapshot],
    ] {
        world.run(args).ok();
    }
    copy.run(&["import", snapshot, "--with-host"]).ok();
    assert!(copy.read(PLUGIN) == world.read(PLUGIN) && !copy.exists(NPMRC));
    install(&world, "opencode", &["--undo"]).ok();
    assert_eq!(world.read(NPMRC), "PRIVATE");
}

#[cfg(unix)]
#[test]
fn claude_codes_hooks_never_block_where_the_program_is_missing_or_another() {
    let mut world = World::with_team("");
    install(&world, "claude", &[]).ok();
    let settings: Value = serde_json::from_str(&world.read(".claude/settings.json")).unwrap();
    let command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
        .as_str()
        .unwrap();
    world.set_env("PATH", world.home.clone());
    let run = || {
        world
            .command("/bin/sh")
            .args(["-c", command])
            .output()
            .unwrap()
    };
    assert_eq!((run().status.code(), run().stderr), (Some(0), Vec::new()));
    // Like the Go program, `grep` exits 2 for these arguments.
    std::os::unix::fs::symlink(which::which("grep").unwrap(), world.home.join("squad-oc")).unwrap();
    assert_eq!(run().status.code(), Some(1));
}

#[cfg(target_os = "linux")]
#[test]
fn real_codex_and_gemini_find_the_server_and_the_skill() {
    let mut world = World::with_team("");
    let _model = world.start_model(json!([]));
    world.set_env("GEMINI_CLI_TRUST_WORKSPACE", "true");
    world.set_env("GEMINI_CLI_NO_RELAUNCH", "true");
    let codex = world.home.join(".codex/config.toml");
    let trust = format!("[projects.{:?}]\ntrust_level = 'trusted'\n", world.project);
    world.write(&codex, world.read(&codex) + &trust);
    let said = |program: &str, args: &[&str]| {
        let output = world.command(program).args(args).output().unwrap();
        crate::support::Outcome::from(output).ok().to_string()
    };
    install(&world, "codex", &[]).ok();
    install(&world, "gemini", &[]).ok();
    // Its `mcp list` gives a server five seconds, which a loaded machine can use up.
    let mut settings: Value = serde_json::from_str(&world.read(".gemini/settings.json")).unwrap();
    settings["mcpServers"]["squad"]["timeout"] = json!(180_000);
    world.write(".gemini/settings.json", settings.to_string());
    for (program, args, wanted) in [
        ("codex", ["mcp", "list"], "squad  squad-oc  mcp serve"),
        ("codex", ["debug", "prompt-input"], "squad-tools"),
        (
            "gemini",
            ["mcp", "list"],
            "squad: squad-oc mcp serve (stdio) - Connected",
        ),
    ] {
        let said = said(program, &args);
        assert!(said.contains(wanted), "{said}");
    }
}
