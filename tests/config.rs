use serde_json::json;

use crate::recall::team_with;
use crate::support::World;

const POLICY: &str = "# Ours\r\nchecks = [\"a\"] # Fast\r\n\r\n[limits]\r\nrounds = 2\r\n";

#[test]
fn each_value_is_shown_with_where_it_came_from() {
    let world = team_with(&[("squad.toml", POLICY)]);
    world
        .run(&["config", "set", "limits.task_usd", "2.5", "--user"])
        .ok();
    let expected = [
        ("limits.rounds", json!(2), "team"),
        ("limits.task_usd", json!(2.5), "user"),
        ("limits.open_prs", json!(20), "default"),
        ("models.fast", json!(null), "default"),
    ];
    let listed = world.run(&["config", "list", "--json"]).ok().json();
    for (key, value, source) in expected {
        let setting = json!({ "key": key, "value": value, "source": source });
        assert!(
            listed.as_array().unwrap().contains(&setting),
            "{setting} in {listed}"
        );
        assert_eq!(
            world.run(&["config", "get", key, "--json"]).ok().json(),
            setting
        );
    }
    assert_eq!(
        world
            .run(&["config", "get", "limits.rounds"])
            .ok()
            .warns("squad.toml")
            .stdout,
        "2\n"
    );
    world
        .run(&["config", "set", "limits.task_usd", "9"])
        .ok()
        .warns("wins on this machine");
}

#[test]
fn set_keeps_every_other_byte_and_unset_undoes_it() {
    let world = team_with(&[("squad.toml", POLICY)]);
    world.run(&["config", "set", "checks", "npm test"]).ok();
    let changed = POLICY.replace("\"a\"", "\"npm test\"");
    assert_eq!(world.read(".squad/squad.toml"), changed);
    for (key, value) in [
        ("jobs", "3"),
        ("models.fallback.fast", "a/b"),
        ("pull_requests.draft", "true"),
    ] {
        world.run(&["config", "set", key, value]).ok();
        assert_eq!(
            world.run(&["config", "get", key]).ok().stdout,
            format!("{value}\n")
        );
        world.run(&["config", "unset", key]).ok();
    }
    assert_eq!(world.read(".squad/squad.toml"), changed);
}

#[test]
fn a_wrong_key_or_value_is_refused_with_the_way_out() {
    let world = team_with(&[("squad.toml", POLICY)]);
    for (wrong, right) in [
        ("job", "jobs"),
        ("limit.round", "limits.rounds"),
        ("day_usd", "limits.day_usd"),
        ("Checks", "checks"),
    ] {
        let hint = format!("did you mean `{right}`");
        world.run(&["config", "get", wrong]).fails(2, &hint);
        world.run(&["config", "set", wrong, "1"]).fails(2, &hint);
        world.run(&["config", "unset", wrong]).fails(2, &hint);
    }
    for (key, value) in [
        ("jobs", "0"),
        ("jobs", "-1"),
        ("models.fast", "small"),
        ("checks", "[\"a\""),
    ] {
        world
            .run(&["config", "set", key, value])
            .fails(2, "is not a value for");
    }
    world
        .run(&["config", "set", "auto_merge", "true"])
        .fails(2, "may not set");
    assert_eq!(world.read(".squad/squad.toml"), POLICY);

    world.write(".squad/squad.toml", "[limits]\nruonds = 2\n");
    world
        .run(&["config", "list"])
        .fails(1, "did you mean `limits.rounds`");
    world.run(&["config", "unset", "limits.ruonds"]).ok();
}

#[test]
fn the_users_own_settings_need_no_team() {
    let world = World::new();
    world
        .run(&["config", "set", "jobs", "1"])
        .fails(1, "no team");
    world.run(&["config", "set", "jobs", "1", "--user"]).ok();
    assert_eq!(world.run(&["config", "get", "jobs"]).ok().stdout, "1\n");
    assert!(world.files().is_empty());
}

#[test]
fn a_mistyped_line_is_told_what_is_wrong_with_it() {
    for (line, cause) in [
        ("jobs = 0", "a whole number above 0"),
        ("jobs = \"3\"", "a number or true without them"),
        ("jobs\u{a0}= 3", "non-breaking space"),
        ("checks = [“npm test”]", "curly quote"),
        ("```toml", "`key = value`"),
    ] {
        let world = team_with(&[("squad.toml", &format!("# Ours\n{line}\n"))]);
        world
            .run(&["config", "list"])
            .fails(1, cause)
            .warns("line 2");
    }
}
