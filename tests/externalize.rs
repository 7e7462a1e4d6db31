use proptest::prelude::*;
use serde_json::json;

use crate::export::{any_config, any_files, backups};
use crate::recall::{recall, team_with};
use crate::support::{World, cases};

proptest! {
    #![proptest_config(cases(16))]

    #[test]
    fn externalize_then_internalize_restores_every_byte(files in any_files(), config in any_config()) {
        let world = team_with(&[("config.json", config)]);
        for (path, bytes) in &files {
            world.write(format!(".squad/{path}"), bytes);
        }
        let before = world.files();
        world.run(&["externalize"]).ok();
        prop_assert_eq!(world.files().into_keys().collect::<Vec<_>>(), [".squad/config.json"]);
        world.run(&["internalize"]).ok();
        prop_assert_eq!(world.files(), before);
    }
}

#[test]
fn the_team_works_outside_while_policy_and_registries_stay() {
    let world = World::new();
    world.run(&["init", "--preset", "default"]).ok();
    world.run(&["upstream", "add", "ops", "../ops"]).ok();
    world.write(".squad/ralph-stop", "");
    let before = world.files();
    for command in ["externalize", "internalize"] {
        world.run(&[command, "--help"]).ok();
        assert_eq!(world.files(), before);
    }
    world
        .run(&["externalize", "--key", "web"])
        .ok()
        .prints("projects/web");
    world.run(&["externalize"]).ok().prints("already");
    world.run(&["link", "."]).fails(1, "internalize");
    assert!(world.exists(".squad/squad.toml") && world.exists(".squad/ralph-stop"));
    world
        .run(&["upstream", "list"])
        .ok()
        .prints("ops\t../ops\n");
    world.run(&["recast", "--check"]).ok();
    world.run(&["decide", "Use tabs"]).ok();
    assert!(!world.exists(".squad/decisions.md"));
    world.run(&["internalize"]).ok();
    world.run(&["internalize"]).ok().prints("already");
    assert_eq!(recall(&world, "tabs", "path"), ["decisions.md"]);
}

#[test]
fn two_projects_with_one_folder_name_do_not_share_a_team() {
    let (first, mut second) = (team_with(&[]), team_with(&[]));
    second.set_env("HOME", &first.home);
    first.run(&["externalize"]).ok();
    let before = second.files();
    second.run(&["externalize"]).fails(1, "--key");
    for key in ["../x", "/x", "a/b", ".owners", ""] {
        second
            .run(&["externalize", "--key", key])
            .fails(2, "cannot name a folder");
    }
    assert_eq!(second.files(), before);
    second.run(&["externalize", "--key", "other"]).ok();
}

#[test]
fn the_copy_left_outside_is_saved_and_never_revived() {
    let world = team_with(&[("log/a.md", "deleted since")]);
    world.run(&["externalize"]).ok();
    world.run(&["internalize"]).ok();
    std::fs::remove_file(world.project.join(".squad/log/a.md")).unwrap();
    world.run(&["externalize"]).ok();
    assert!(recall(&world, "deleted", "path").is_empty());
    assert_eq!(backups(&world), ["deleted since"]);
}

#[test]
fn a_team_that_the_go_tool_moved_keeps_its_registries() {
    let world = World::new();
    let outside = world.home.join(".squad-oc/projects/project");
    world.write(outside.join("team.md"), "");
    world.write(outside.join("config.json"), "stale");
    world.write(
        outside.join("upstreams.json"),
        r#"[{"name":"ops","path":"../ops"}]"#,
    );
    world.write(
        ".squad/config.json",
        json!({ "version": 1, "externalPath": outside }).to_string(),
    );
    world.run(&["upstream", "list"]).ok().prints("ops");
    world.run(&["internalize"]).ok();
    world.run(&["upstream", "list"]).ok().prints("ops");
    world.run(&["externalize"]).ok();
}

#[test]
fn an_older_teams_folder_comes_back_as_it_was() {
    let world = World::new();
    world.write(".ai-team/team.md", "# Team\n");
    let before = world.files();
    world.run(&["externalize"]).ok();
    assert!(!world.exists(".ai-team/team.md"));
    world.run(&["internalize"]).ok();
    assert_eq!(world.files(), before);
}

#[cfg(unix)]
#[test]
fn permissions_travel_and_links_are_refused() {
    use std::os::unix::fs::PermissionsExt;

    let world = team_with(&[("traces/spans.jsonl", "{}")]);
    let (spans, link) = (
        world.project.join(".squad/traces/spans.jsonl"),
        world.project.join(".squad/l"),
    );
    std::fs::set_permissions(&spans, PermissionsExt::from_mode(0o600)).unwrap();
    std::os::unix::fs::symlink(&world.home, &link).unwrap();
    world.run(&["externalize"]).fails(1, "is a link");
    std::fs::remove_file(link).unwrap();
    world.run(&["externalize"]).ok();
    world.run(&["internalize"]).ok();
    assert_eq!(
        spans.metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
}

#[test]
fn agents_that_would_not_find_the_team_are_pointed_out() {
    let world = team_with(&[]);
    world.write(".opencode/agents/squad.md", "Read .squad/team.md\n");
    world.run(&["externalize"]).ok().warns("upgrade --force");
    world.run(&["upgrade", "--force"]).ok();
    world.run(&["internalize"]).ok();
    assert_eq!(world.run(&["externalize"]).ok().stderr, "");
}
