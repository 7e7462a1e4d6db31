use super::*;

#[test]
fn an_applied_theme_keeps_ids_and_carries_hand_edits() {
    let world = new_team();
    edit(
        &world,
        ROSTER,
        "## How to work\n",
        "## How to work\n\nAsk @leader, @lead-time or me@lead.example, then @lead.\n",
    );
    edit(
        &world,
        LEAD_AGENT,
        "## Never\n",
        "## Never\n\n- Deploy on a Friday.\n",
    );
    let before = world.files();

    world.run(&["cast", "--theme", "office"]).ok();
    world.run(&["cast", "--theme", "office"]).ok();
    assert_eq!(
        members(&world, "id"),
        ["lead", "frontend", "backend", "tester"]
    );
    assert_eq!(
        members(&world, "agent"),
        ["michael", "jim", "dwight", "pam"]
    );
    assert!(
        world
            .read(ROSTER)
            .contains("Ask @leader, @lead-time or me@lead.example, then @michael.\n")
    );
    assert!(
        world
            .read(".squad/mentions.md")
            .contains("| Tester | @pam | @tester |")
    );
    assert!(
        world
            .read(".squad/agents/lead/charter.md")
            .starts_with("# Michael\n")
    );
    let agent = world.read(".opencode/agents/michael.md");
    assert!(
        agent.contains("You are Michael") && agent.contains("Friday") && !world.exists(LEAD_AGENT)
    );
    assert_eq!(routed(&world, "Flaky test"), "Pam");

    world.run(&["cast", "--theme", "none"]).ok();
    assert!(world.files() == before);
}

#[test]
fn a_theme_from_init_comes_off_to_leave_a_plain_team() {
    let world = World::new();
    world.run(&["init", "--theme", "office"]).ok();
    assert_eq!(members(&world, "id"), ["michael", "jim", "dwight", "pam"]);
    assert!(world.exists(".squad/agents/pam/charter.md") && !world.exists(".squad/mentions.md"));

    world.write(".squad/agents/tester/notes.md", "mine");
    refused(
        &world,
        &["cast", "--theme", "none"],
        1,
        "agents/tester, which exists",
    );
    std::fs::remove_dir_all(world.project.join(".squad/agents/tester")).unwrap();
    world.run(&["cast", "--theme", "none"]).ok();
    assert!(world.files() == new_team().files());
    assert!(!world.exists(".squad/agents/pam"));
}

#[test]
fn a_theme_never_takes_what_is_someone_elses() {
    let office = ["cast", "--theme", "office"];
    let world = new_team();
    world.write(".opencode/agents/pam.md", "my own");
    refused(&world, &office, 1, "pam.md, which exists");
    world.run(&["recast"]).ok();
    assert_eq!(world.read(".opencode/agents/pam.md"), "my own");

    let world = World::new();
    world.write(".opencode/agents/pam.md", "my own");
    world
        .run(&["init", "--theme", "office"])
        .ok()
        .warns("your own");
    world.run(&["cast", "--remove", "Pam"]).ok();
    assert_eq!(world.read(".opencode/agents/pam.md"), "my own");

    let world = new_team();
    world.run(&["cast", "--add", "Jim"]).ok();
    refused(&world, &office, 1, "has Jim already");

    let world = new_team();
    edit(
        &world,
        ROSTER,
        "## How to work\n",
        "## How to work\n\n@dwight owns the servers.\n",
    );
    refused(&world, &office, 1, "already mentions @dwight");
}

#[test]
fn a_go_team_is_themed_and_restored() {
    let world = go_team();
    let before = world.files();
    world.run(&["cast", "--theme", "office"]).ok();
    assert_eq!(members(&world, "name"), ["Michael", "Ada Q"]);
    assert!(world.exists(".opencode/agents/michael.md") && !world.exists(LEAD_AGENT));
    world.run(&["cast", "--theme", "none"]).ok();
    assert!(world.files() == before);
}

#[test]
fn the_theme_is_the_linked_teams_own() {
    let (world, shared) = (new_team(), new_team());
    world.run(&["cast", "--theme", "office"]).ok();
    let link = format!("{{\"linkPath\": {},", Value::from(shared.project.to_str()));
    edit(&world, ".squad/config.json", "{", &link);
    world.run(&["recast"]).ok();
    assert_eq!(world.run(&["status", "--json"]).json()["theme"], "none");
    world.run(&["cast", "--theme", "office"]).ok();
    assert_eq!(
        members(&shared, "agent"),
        ["michael", "jim", "dwight", "pam"]
    );
}
