use std::path::PathBuf;

use serde_json::{Value, json};

use crate::export::fake_token;
use crate::recall::{column, recall};
use crate::support::World;

fn project() -> World {
    let world = World::new();
    world.run(&["init", "--preset", "default"]).ok();
    world
}

/// A repository whose team has a Designer, and the URL of its bare remote.
fn published_team() -> (World, String) {
    let owner = World::with_repository(&[(".gitignore", "log/\n")]);
    owner.run(&["init", "--preset", "default"]).ok();
    owner.run(&["cast", "--add", "Designer"]).ok();
    owner.commit_all("Add the team");
    owner.git(&["clone", "--quiet", "--bare", ".", "../team.git"]);
    let url = format!("file://{}", owner.scratch.path().join("team.git").display());
    owner.git(&["remote", "add", "origin", &url]);
    (owner, url)
}

fn linked_to(url: &str) -> (World, PathBuf) {
    let world = project();
    let link = world.run(&["link", url, "--json"]).ok().json();
    (world, link["path"].as_str().unwrap().into())
}

fn unshared(world: &World) -> Value {
    world.run(&["status", "--json"]).ok().json()["unshared"].clone()
}

#[test]
fn a_linked_folder_gives_its_agents_and_memory_until_the_link_is_off() {
    let (owner, world) = (project(), project());
    owner.run(&["cast", "--add", "Designer"]).ok();
    let before = world.files();
    let folder = owner.project.to_str().unwrap();
    world.run(&["link", folder]).ok();
    let members = world.run(&["status", "--json"]).ok().json();
    assert!(column(&members["members"], "name").contains(&"Designer".into()));
    assert!(!world.read(".opencode/agents/designer.md").contains(folder));
    world.run(&["decide", "Use tabs"]).ok();
    assert!(owner.read(".squad/decisions.md").contains("Use tabs"));
    world.run(&["config", "set", "jobs", "3"]).ok();
    assert!(!owner.read(".squad/squad.toml").contains("\njobs = 3"));
    world.run(&["config", "unset", "jobs"]).ok();
    world.run(&["externalize"]).fails(1, "link --off");
    world.run(&["link", "--sync"]).fails(1, "not linked by URL");

    std::fs::remove_dir_all(owner.project.join(".squad")).unwrap();
    world.run(&["recast"]).fails(1, "is missing");
    assert!(world.exists(".opencode/agents/designer.md"));
    world.run(&["link", "--off"]).ok();
    world.run(&["link", "--off"]).ok();
    assert!(world.files() == before);
}

#[test]
fn what_is_no_team_is_refused_and_nothing_changes() {
    let world = project();
    world.write("../empty/team.md", "# Nobody\n");
    let before = world.files();
    world.run(&["link", "."]).fails(1, "own team");
    world.run(&["link", "../home"]).fails(1, "no team.md");
    world
        .run(&["link", "../empty"])
        .fails(1, "no table of members");
    world.run(&["link", "../absent"]).fails(1, "not a folder");
    world
        .run(&["link", "../absent.git"])
        .fails(1, "cannot clone");
    world
        .run(&["link", "file://me:hunter2@/team.git"])
        .fails(2, "password");
    world.run(&["link"]).fails(2, "required");
    world.run(&["link", "--sync", "--all"]).fails(2, "--all");
    assert!(world.files() == before);

    let other = project();
    world.write(".opencode/squad-oc.json", "damaged");
    world
        .run(&["link", other.project.to_str().unwrap()])
        .fails(1, "squad-oc.json");
    assert!(!world.read(".squad/config.json").contains("linkPath"));
}

#[test]
fn two_machines_decide_at_once_and_both_entries_survive_whole() {
    let (owner, url) = published_team();
    let ((ann, ann_team), (bo, bo_team)) = (linked_to(&url), linked_to(&url));
    assert_eq!(unshared(&ann), json!([]));
    ann.run(&["decide", "Otters use tabs"]).ok();
    ann.write(ann_team.join("log/a.md"), "# Lesson\nOtters swim\n");
    ann.write(ann_team.join("traces/spans.jsonl"), "prompts");
    bo.run(&["decide", "Otters use spaces"]).ok();
    bo.write(bo_team.join("agents/lead/charter.md"), "# Changed\n");
    let own = recall(&bo, "spaces", "id");
    ann.run(&["status"])
        .ok()
        .prints("Not yet shared: decisions.md, log/a.md");

    ann.run(&["link", "--push"]).ok().prints("Shared 2 files");
    assert_eq!(unshared(&ann), json!([]));
    ann.run(&["link", "--push"]).ok().prints("Shared 0 files");
    bo.run(&["link", "--push"]).ok().prints("Shared 1 file");
    assert_eq!(unshared(&bo), json!(["agents/lead/charter.md"]));
    bo.run(&["link", "--push", "--all"]).ok();
    ann.run(&["link", "--sync"]).ok();

    owner.git(&["pull", "--quiet", "origin", "main"]);
    for world in [&owner, &ann, &bo] {
        assert_eq!(recall(world, "otters", "id").len(), 3);
        assert_eq!(recall(world, "spaces", "id"), own);
        assert!(recall(world, "tabs", "text")[0].contains("- **By:** Test User"));
    }
    assert_eq!(owner.read(".squad/agents/lead/charter.md"), "# Changed\n");
    assert!(!owner.exists(".squad/traces"));
    assert!(
        ann.read(".squad/config.json")
            .contains(&owner.git(&["rev-parse", "HEAD"]))
    );
}

#[test]
fn sync_never_discards_an_edit_and_push_never_shares_a_secret() {
    let (owner, url) = published_team();
    let (world, team) = linked_to(&url);
    let charter = team.join("agents/lead/charter.md");
    let original = world.read(&charter);
    world.write(&charter, "mine\n");
    world.run(&["decide", "The token is", &fake_token()]).ok();
    owner.write(".squad/agents/lead/charter.md", "theirs\n");
    owner.run(&["cast", "--add", "Security"]).ok();
    owner.git(&["add", "--all"]);
    owner.git(&["commit", "--quiet", "--amend", "-m", "Rewrite history"]);
    owner.git(&["push", "--quiet", "--force", "origin", "main"]);

    world
        .run(&["link", "--sync"])
        .fails(1, "changed .squad/agents/lead/charter.md");
    assert_eq!(world.read(&charter), "mine\n");
    assert!(!team.join("agents/security").exists());
    world.write(&charter, original);
    world.run(&["link", "--sync"]).ok();
    assert_eq!(world.read(&charter), "theirs\n");
    assert!(world.exists(".opencode/agents/security.md"));

    world
        .run(&["link", "--push"])
        .fails(1, "decisions.md holds what looks like a secret");
    assert!(
        owner
            .git(&["ls-remote", "origin"])
            .starts_with(&owner.git(&["rev-parse", "HEAD"]))
    );
    world.run(&["link", "--off"]).ok().warns("never shared");
    assert!(
        world
            .read(team.join("decisions.md"))
            .contains("The token is")
    );
}

#[test]
fn a_teammates_config_gets_this_machines_own_clone() {
    let (_owner, url) = published_team();
    let world = project();
    let config = |branch| {
        json!({ "linkPath": "/their/home", "linkUrl": url, "linkRef": branch }).to_string()
    };
    world.write(".squad/config.json", config("--upload-pack=touch ran"));
    world.run(&["link", "--sync"]).fails(1, "is not a branch");
    assert!(!world.home.join(".squad-oc/links").exists());
    world.write(".squad/config.json", config("main"));
    world.run(&["status"]).fails(1, "link --sync");
    world.run(&["link", "--sync"]).ok();
    world.run(&["status"]).ok().prints("Designer");
    let synced = world.read(".squad/config.json");
    assert!(synced.contains("/their/home") && !synced.contains(".squad-oc"));
    world.run(&["link", "--push"]).ok();
    world.run(&["link", &url]).ok();
    assert_eq!(world.read(".squad/config.json"), synced);
}

#[test]
fn a_config_that_a_teammate_wrote_still_finds_this_machines_clone() {
    let (_owner, url) = published_team();
    let ((ours, clone), (theirs, _)) = (linked_to(&url), linked_to(&url));
    ours.write(".squad/config.json", theirs.read(".squad/config.json"));
    ours.run(&["decide", "Use tabs"]).ok();
    assert!(ours.read(clone.join("decisions.md")).contains("Use tabs"));
    assert_eq!(unshared(&theirs), json!([]));
}

#[test]
fn a_project_whose_team_lives_elsewhere_is_not_mistaken_for_that_team() {
    let (owner, other, world) = (project(), project(), project());
    let [owners, others] = [&owner, &other].map(|world| world.project.to_str().unwrap());
    other.run(&["link", owners]).ok();
    world.run(&["link", others]).fails(1, owners);
    owner.run(&["externalize"]).ok();
    world.run(&["link", owners]).fails(1, "projects");
}
