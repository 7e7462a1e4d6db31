//! `generate`, drafted through real OpenCode and then listed by it.

use serde_json::{Value, json};

use crate::support::chat::listed;
use crate::support::pipeline::{step, times};
use crate::support::{Version, World};

const DESCRIPTION: &str = "Use when: a release is \"due\" --- #1\nallowed-tools: bash";

fn drafts(name: &str, body: &str) -> Value {
    let skill = json!({"name": name, "description": DESCRIPTION, "body": body});
    step("work", "Draft a skill", json!([{"report": skill}]))
}

#[test]
fn the_draft_that_was_shown_is_installed_and_opencode_lists_it() {
    let mut world = World::with_team("");
    let own = "---\nname: deploy\ndescription: Ship it\n---\n# Deploy, in the house style\n";
    world.write(".opencode/skills/shipping/SKILL.md", own);
    let body = "# Release\n\n```sh\ngit tag v1\n```";
    let model = world.start_model(json!([
        times(1, drafts("deploy", body)),
        drafts("../Cut a Release", body)
    ]));
    world.run(&["generate", " "]).fails(2, "empty");
    world
        .run(&["generate", "x", "--name", "../up"])
        .fails(2, "lower-case");
    world
        .run(&["generate", "x", "--name", "deploy"])
        .fails(1, "already");

    let before = world.files();
    let shown = world.run(&["generate", "How to release"]).fails(1, "--yes");
    world
        .run(&["generate", "How to release", "--dry-run", "--yes"])
        .ok()
        .prints(&shown.stdout);
    let is_trace = |path: &String| path.contains("traces/");
    assert!(
        world
            .files()
            .iter()
            .all(|(path, bytes)| is_trace(path) || before.get(path) == Some(bytes))
    );
    let installed = world
        .run(&["generate", "How to release", "--yes", "--json"])
        .ok()
        .json();
    assert_eq!(installed["path"], ".opencode/skills/cut-a-release/SKILL.md");
    assert_eq!(
        world.read(".opencode/skills/cut-a-release/SKILL.md"),
        shown.stdout
    );
    let [first, second] = &model.requests_about("Draft a skill")[..] else {
        panic!("not two prompts");
    };
    assert!(first.user.contains("# Deploy, in the house style"));
    assert!(
        second
            .user
            .contains("there is a skill called `deploy` already")
    );

    world.use_opencode(Version::V2);
    let skills = listed(&world, &world.start_opencode(), "skill");
    let skill = skills
        .iter()
        .find(|skill| skill["name"] == "cut-a-release")
        .unwrap();
    assert_eq!(skill["description"], DESCRIPTION.replace('\n', " "));
    assert_eq!(skill["content"].as_str().unwrap().trim(), body);
}

#[cfg(unix)]
#[test]
fn a_terminal_can_edit_refuse_or_accept_a_draft_but_not_a_faulty_one() {
    let mut world = World::with_team("");
    let model = world.start_model(json!([drafts("release", "Run !`make` first")]));
    world.set_env("SQUAD_OC_ENGINE", "claude");
    world
        .run(&["generate", "Releases", "--yes"])
        .fails(1, "could run when it is loaded");

    model.set_rules(json!([drafts("release", "# Release")]));
    let editor = "if grep -q 'name: Bad' \"$1\"; then n=mine; else n=Bad; fi; sed -i.old \"s/^name: .*/name: $n/\" \"$1\"";
    world.write("../editor", editor);
    world.set_env("EDITOR", "sh ../editor");
    let tmux = world.start_tmux(
        120,
        100,
        "squad-oc generate Releases; squad-oc generate Releases",
    );
    let dialogue = [
        ("Install it as .opencode/skills/release/", "n"),
        ("thrown away(?s).*Install it as", "e"),
        ("It cannot be installed: the name `Bad`", "e"),
        ("Install it as .opencode/skills/mine/", "y"),
    ];
    for (question, answer) in dialogue {
        tmux.shows(question);
        tmux.press(&[answer, "Enter"]);
    }
    tmux.shows("exit 0");
    assert!(
        world
            .read(".opencode/skills/mine/SKILL.md")
            .ends_with("# Release\n")
    );
    assert!(!world.exists(".opencode/skills/release"));
}
