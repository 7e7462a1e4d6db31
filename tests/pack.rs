use crate::export::backups;
use crate::recall::team_with;
use crate::support::World;

const AGENT: &str = ".opencode/agents/audit.md";

/// Writes `files` in `../kit`.
pub fn kit(world: &World, files: &[(&str, &str)]) {
    for (path, text) in files {
        world.write(format!("../kit/{path}"), text);
    }
}

#[test]
fn a_pack_adds_only_what_is_its_to_add_and_takes_only_that_away() {
    let world = World::new();
    world.run(&["init", "--preset", "default"]).ok();
    world.write(".opencode/agents/mine.md", "mine");
    kit(
        &world,
        &[
            ("opencode/agents/audit.md", "audit"),
            ("opencode/agents/lead.md", "their lead"),
            ("opencode/agents/mine.md", "theirs"),
            ("opencode/skills/s/.git/config", ""),
            ("opencode/node_modules/x.js", ""),
            ("squad/agents/audit/charter.md", "charter"),
            ("squad/agents/lead/charter.md", "theirs"),
            ("squad/team.md", "theirs"),
            ("squad/config.json", "{}"),
            ("squad/upstreams.json", "[]"),
            ("squad/decisions/inbox/a.md", "# User directive"),
            ("squad/comms/a.md", ""),
        ],
    );
    #[cfg(unix)]
    std::os::unix::fs::symlink(
        world.home.join(".gitconfig"),
        world.project.join("../kit/opencode/agents/l.md"),
    )
    .unwrap();
    let before = world.files();
    world
        .run(&["pack", "../kit", "--dry-run"])
        .ok()
        .prints("+audit");
    assert!(world.files() == before);

    world
        .run(&["pack", "../kit"])
        .ok()
        .warns("mine.md differs here");
    let mut changed = world.files();
    changed.retain(|path, bytes| before.get(path) != Some(bytes));
    let expected = [
        AGENT,
        ".opencode/agents/lead.md",
        ".squad/agents/audit/charter.md",
        ".squad/installed.json",
    ];
    assert_eq!(changed.into_keys().collect::<Vec<_>>(), expected);
    world
        .run(&["pack", "../kit"])
        .ok()
        .prints("Nothing to change");
    world.run(&["pack", "../kit/", "--remove"]).ok();
    assert!(world.files() == before);
    world
        .run(&["pack", "../kit", "--remove"])
        .fails(1, "no pack was installed");
}

#[test]
fn the_project_itself_nothing_and_too_much_are_refused() {
    let world = team_with(&[("agents/ada/charter.md", "mine")]);
    world.write(AGENT, "mine");
    let before = world.files();
    for source in [".", "../project", ".opencode", ".squad"] {
        world.run(&["pack", source]).fails(1, "this project itself");
    }
    kit(&world, &[("README.md", "")]);
    world
        .run(&["pack", "../kit"])
        .fails(1, "nothing to install");
    kit(&world, &[("skills/big", "")]);
    let big = std::fs::File::create(world.project.join("../kit/skills/big")).unwrap();
    big.set_len(65 << 20).unwrap();
    world.run(&["pack", "../kit"]).fails(1, "64 MiB");
    assert_eq!(world.files(), before);
}

#[test]
fn what_would_run_by_itself_is_shown_and_needs_a_yes() {
    let risky = [
        (".opencode/plugin/a.js", "", "a.js"),
        (".opencode/tools/a.ts", "", "a.ts"),
        (".opencode/package.json", "{}", "package.json"),
        (
            ".opencode/opencode.jsonc",
            r#"{"plugin":["pkg"], /* c */}"#,
            "pkg",
        ),
        (".squad/squad.toml", "checks = [\"make all\"]", "make all"),
        (
            "mcp-config.json",
            r#"{"mcpServers":{"a":{"command":"serve"}}}"#,
            "serve",
        ),
    ];
    for (path, text, shown) in risky {
        let world = team_with(&[]);
        kit(&world, &[(AGENT, "audit"), (path, text)]);
        world
            .run(&["pack", "../kit"])
            .fails(1, "--yes")
            .warns(shown);
        assert!(!world.exists(AGENT));
        world.run(&["pack", "../kit", "--yes"]).ok().warns(shown);
        assert!(world.exists(AGENT));
    }
}

#[test]
fn an_upstream_follows_its_repository_and_keeps_local_edits() {
    let files = [
        "agents/audit.md",
        "agents/old.md",
        "agents/edited.md",
        "agents/clone.md",
    ];
    let source = World::with_repository(&files.map(|path| (path, "one\n")));
    let world = team_with(&[("upstreams.json", "null\n")]);
    world
        .run(&["upstream", "sync"])
        .fails(1, "no upstream is registered");
    world.run(&["upstream", "add", "ops", "../elsewhere"]).ok();
    let url = format!("file://{}", source.project.display());
    world.run(&["upstream", "add", "ops", &url]).ok();
    assert_eq!(
        world.run(&["upstream", "list"]).ok().stdout,
        format!("ops\t{url}\n")
    );
    world.run(&["upstream", "sync", "ops"]).ok();

    world.write(".opencode/agents/edited.md", "mine\n");
    world.write(".opencode/agents/clone.md", "one\r\n");
    files.iter().for_each(|path| source.write(path, "two\n"));
    source.git(&["rm", "--quiet", "--force", "agents/old.md"]);
    source.commit_all("Update");
    let synced = world.run(&["upstream", "sync"]).ok();
    synced
        .prints("removed .opencode/agents/old.md")
        .warns("edited.md differs here");
    assert_eq!(world.read(".opencode/agents/clone.md"), "two\n");
    assert_eq!(world.read(".opencode/agents/edited.md"), "mine\n");
    let listed = world.run(&["upstream", "list", "--json"]).ok().json();
    assert_eq!(listed[0]["commit"], source.git(&["rev-parse", "HEAD"]));

    world.run(&["upstream", "sync", "--force"]).ok();
    assert_eq!(backups(&world), ["mine\n"]);
    world.write(AGENT, "mine too\n");
    world
        .run(&["upstream", "remove", "ops"])
        .ok()
        .warns("audit.md was edited here");
    let left: Vec<_> = world.files().into_keys().collect();
    let own = [
        ".squad/config.json",
        ".squad/team.md",
        ".squad/upstreams.json",
    ];
    assert_eq!(left, [&[AGENT], &own[..]].concat());
    world
        .run(&["upstream", "remove", "ops"])
        .fails(1, "no upstream called");
}

#[test]
fn one_failing_upstream_or_a_forged_record_changes_nothing() {
    let world = team_with(&[]);
    kit(&world, &[("agents/audit.md", "audit")]);
    world
        .run(&["-C", ".squad", "upstream", "add", "good", "../../kit"])
        .ok();
    world
        .run(&["upstream", "add", "gone", "../gone"])
        .ok()
        .warns("no folder");
    world
        .run(&["upstream", "sync"])
        .fails(1, "../gone is not a folder");
    assert!(!world.exists(AGENT));
    world.run(&["upstream", "sync", "good"]).ok();

    world.write("precious.md", "audit");
    let record = world.read(".squad/installed.json");
    for forged in ["precious.md", ".opencode/../precious.md"] {
        world.write(".squad/installed.json", record.replace(AGENT, forged));
        world
            .run(&["upstream", "remove", "good"])
            .fails(1, "precious.md");
        assert!(world.exists("precious.md"));
    }
    world.write(".squad/upstreams.json", "[{");
    world
        .run(&["upstream", "add", "a", "../kit"])
        .fails(1, "upstreams.json");
    assert_eq!(world.read(".squad/upstreams.json"), "[{");
}

#[test]
fn a_source_is_the_same_from_any_subfolder() {
    let world = team_with(&[]);
    kit(&world, &[("agents/audit.md", "audit")]);
    world.write("a/b/keep", "");
    world.run(&["-C", "a/b", "pack", "../../../kit"]).ok();
    world
        .run(&["-C", "a", "upstream", "add", "kit", "./../../kit"])
        .ok();
    assert_eq!(
        world.run(&["upstream", "list"]).ok().stdout,
        "kit\t../kit\n"
    );
    world.run(&["pack", "../kit", "--remove"]).ok();
    assert!(!world.exists(AGENT));
}

#[test]
fn a_registry_that_held_nothing_is_restored_by_add_then_remove() {
    for blank in ["null\n", "[]\r\n", "\u{feff}[ ]", ""] {
        for noun in ["upstream", "marketplace"] {
            let world = team_with(&[(&format!("{noun}s.json"), blank)]);
            let before = world.files();
            for name in ["a", "b"] {
                world.run(&[noun, "add", name, "../kit"]).ok();
            }
            for name in ["a", "b"] {
                world.run(&[noun, "remove", name]).ok();
            }
            assert!(world.files() == before, "{noun}: {blank:?}");
        }
    }
}
