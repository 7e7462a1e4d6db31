use serde_json::json;

use super::*;

#[test]
fn a_designer_gets_a_charter_an_agent_and_work() {
    let world = new_team();
    world.run(&["cast", "--add", "Designer"]).ok();
    let charter = world.read(".squad/agents/designer/charter.md");
    for part in [
        "# Designer\n",
        "## Mission",
        "## In scope",
        "## Out of scope",
        "## Knowledge",
        "typography",
        "wireframes",
    ] {
        assert!(charter.contains(part), "{part}");
    }
    assert_eq!(
        routed(&world, "Wireframes for the onboarding user flow"),
        "Designer"
    );
    world.run(&["cast"]).ok().prints("@designer");

    let before = world.files();
    world.run(&["cast", "--add", "designer"]).ok();
    assert!(world.files() == before);
    refused(
        &world,
        &["cast", "--add", "Designer", "--role", "Docs"],
        1,
        "already",
    );
}

#[test]
fn the_role_chooses_the_profession() {
    let world = new_team();
    for (name, role, in_charter, task) in [
        ("Ana", "Lead UI Designer", "typography", "New logo"),
        (
            "Bo",
            "Senior Security Engineer",
            "Threat models",
            "CSRF on logout",
        ),
        (
            "Cy",
            "iOS Developer",
            "offline",
            "Deep links open the wrong screen",
        ),
        ("Di", "SRE", "rollback", "Shrink the Docker image"),
        ("Ed", "Data Scientist", "baseline", "Speed up inference"),
        (
            "Flo",
            "Firmware Engineer",
            "this role: Firmware Engineer",
            "Firmware hangs at boot",
        ),
        ("Docs", "Wordsmith", "tutorials", "Typo in README.md"),
    ] {
        world.run(&["cast", "--add", name, "--role", role]).ok();
        world.run(&["charter", name]).ok().prints(in_charter);
        assert_eq!(routed(&world, task), name);
    }
}

#[test]
fn names_that_would_escape_or_clash_are_refused() {
    let world = new_team();
    let long = "a".repeat(65);
    for name in [
        "../x", "a/b", "a\\b", "a|b", "a\nb", "a: b", "", " ", ".", "@copilot", "plan", "Title",
        "squad", "nul", &long,
    ] {
        refused(&world, &["cast", "--add", name], 2, "cannot name a member");
    }
    refused(
        &world,
        &["cast", "--add", "Sam", "--role", "Human"],
        2,
        "would not be read as an agent",
    );
    refused(
        &world,
        &["cast", "--add", "Sam", "--model", "sonnet"],
        2,
        "provider/model",
    );
    refused(
        &world,
        &["cast", "--model", "lead", "a/b|c"],
        2,
        "provider/model",
    );
    refused(
        &world,
        &["cast", "--model", "a/b"],
        2,
        "a member and a model",
    );
    refused(&world, &["cast", "--role", "Docs"], 2, "--add");
    refused(
        &world,
        &["cast", "--remove", "lead", "--role", "Docs"],
        2,
        "--role",
    );
    refused(
        &world,
        &["cast", "--remove", "nobody"],
        1,
        "lead, frontend, backend, tester",
    );
    refused(&world, &["cast", "--remove", "../lead"], 1, "no member");
}

#[test]
fn a_role_reads_back_as_it_was_typed() {
    let world = new_team();
    for (name, role) in [
        ("A", "Ops: *on* call | `nights` \\"),
        ("B", "C# <T> R&amp;D"),
        ("C", "Développeur"),
    ] {
        world.run(&["cast", "--add", name, "--role", role]).ok();
        assert_eq!(members(&world, "role").last().unwrap(), role);
    }
}

#[test]
fn a_removed_member_keeps_charter_and_notes_and_finds_them_again() {
    let world = new_team();
    world.write(
        ".squad/agents/tester/knowledge.md",
        "The clock is frozen in CI.",
    );
    world.run(&["cast", "--remove", "TESTER"]).ok();
    assert_eq!(members(&world, "id"), ["lead", "frontend", "backend"]);
    assert!(!world.exists(".opencode/agents/tester.md") && !world.read(ROUTING).contains("Tester"));
    world.run(&["cast", "--add", "Tester"]).ok();
    world
        .run(&["charter", "tester"])
        .ok()
        .prints("The clock is frozen");
}

#[test]
fn pins_are_inherited_overridden_and_cleared() {
    let world = new_team();
    let before = world.files();
    world.run(&["cast", "--model", "squad", "acme/big_2"]).ok();
    world
        .run(&["cast", "--model", "Tester", "router/vendor/small:free"])
        .ok();
    assert_eq!(
        members(&world, "model"),
        [
            "acme/big_2",
            "acme/big_2",
            "acme/big_2",
            "router/vendor/small:free"
        ]
    );
    world.run(&["status"]).ok().prints("acme/big_2 (team)");
    assert!(world.read(LEAD_AGENT).contains("\nmodel: acme/big_2\n"));

    world.run(&["cast", "--model", "squad", "-"]).ok();
    world.run(&["cast", "--model", "tester", "-"]).ok();
    world.run(&["status"]).ok().prints("(session)");
    assert!(world.files() == before);
}

#[test]
fn pinning_in_an_older_team_adds_the_column_and_changes_only_the_model_line() {
    let world = go_team();
    let agent = world.read(".opencode/agents/db.md");
    world.run(&["cast", "--model", "ada q", "acme/one"]).ok();
    world.run(&["cast", "--model", "db", "acme/two"]).ok();
    assert_eq!(members(&world, "model"), [json!(null), json!("acme/two")]);
    assert_eq!(
        world.read(".opencode/agents/db.md"),
        agent.replace("subagent\n", "subagent\nmodel: acme/two\n")
    );

    let before = world.files();
    world.run(&["cast", "--model", "squad", "acme/all"]).ok();
    assert!(
        world
            .read(".opencode/agents/squad.md")
            .contains("model: acme/all")
    );
    world.run(&["cast", "--model", "squad", "-"]).ok();
    assert!(world.files() == before);
}

#[test]
fn agents_that_were_not_generated_here_are_never_lost() {
    let world = go_team();
    let old = world.read(".opencode/agents/db.md");
    world
        .run(&["cast", "--remove", "db"])
        .ok()
        .warns("db.md.bak");
    assert_eq!(world.read(".opencode/agents/db.md.bak"), old);

    world.write(".opencode/agents/designer.md", "my own");
    world
        .run(&["cast", "--add", "Designer"])
        .ok()
        .warns("your own");
    world.run(&["upgrade", "--force"]).ok();
    world.run(&["cast", "--remove", "Designer"]).ok();
    assert_eq!(world.read(".opencode/agents/designer.md"), "my own");
}

#[cfg(unix)]
#[test]
fn links_do_not_lead_reads_or_writes_out_of_the_project() {
    let world = new_team();
    world.write("../outside/charter.md", "private");
    let outside = world.scratch.path().join("outside");
    std::os::unix::fs::symlink(&outside, world.project.join(".squad/agents/designer")).unwrap();
    refused(&world, &["cast", "--add", "Designer"], 1, "symbolic link");
    edit(&world, ROSTER, "agents/tester/", "agents/designer/");
    world
        .run(&["charter", "designer"])
        .fails(1, "symbolic link");
    assert_eq!(std::fs::read_dir(outside).unwrap().count(), 1);
}

#[test]
fn commands_at_the_same_time_lose_nothing() {
    let world = &new_team();
    std::thread::scope(|scope| {
        for number in 0..8 {
            scope.spawn(move || {
                world
                    .run(&["cast", "--add", &format!("Helper {number}")])
                    .ok()
            });
        }
    });
    assert_eq!(members(world, "id").len(), 12);
    world.run(&["recast", "--check"]).ok();
}

#[test]
fn a_column_that_a_pin_added_goes_with_the_last_pin_and_no_other_does() {
    for table in [
        "| Name | Role |\n|---|---|\n| Ada | Lead |\n| Bo | Dev |\n| Cy |\n",
        "Name | Role\r\n--- | ---\r\nAda | Lead\r\nBo | Dev\r\nCy | Dev",
        "| Name | Role | Model |\n| --- | --- | --- |\n| Ada | Lead |  |\n| Bo | Dev |  |\n| Cy | Dev |  |\n",
    ] {
        let (world, roster) = (World::new(), table);
        world.write(ROSTER, roster);
        for name in ["ada", "bo"] {
            world.run(&["cast", "--model", name, "a/b"]).ok();
        }
        world.run(&["cast", "--model", "ada", "-"]).ok();
        assert_eq!(
            members(&world, "model"),
            [Value::Null, "a/b".into(), Value::Null]
        );
        world.run(&["cast", "--model", "bo", "-"]).ok();
        assert_eq!(world.read(ROSTER), roster);
        world.run(&["cast", "--add", "Di", "--model", "a/b"]).ok();
        world.run(&["cast", "--remove", "Di"]).ok();
        assert_eq!(world.read(ROSTER), roster);
    }
}
