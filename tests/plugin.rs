use serde_json::json;

use crate::export::backups;
use crate::pack::kit;
use crate::recall::team_with;
use crate::support::World;

const SKILL: &str = ".opencode/skills/reflect/SKILL.md";

fn with_marketplace() -> World {
    let world = team_with(&[]);
    let catalog =
        json!({ "plugins": [{ "name": "verify", "source": "./extra/v", "triggers": "check" }] });
    kit(
        &world,
        &[
            (
                "plugins/reflect/SKILL.md",
                "\u{feff}--- \r\ndescription: Looks back\r\ntriggers: [retro, lessons]\r\n---\r\nBody",
            ),
            ("plugins/reflect/manifest.json", r#"{"version":"1.2.0"}"#),
            ("plugins/no-skill/README.md", ""),
            (
                "extra/v/SKILL.md",
                "---\ndescription: Verifies\ntrigger: overridden\n---\n",
            ),
            ("marketplace.json", &catalog.to_string()),
        ],
    );
    world
        .run(&["marketplace", "add", "community", "../kit"])
        .ok();
    world
}

#[test]
fn browse_joins_the_folders_and_the_catalog() {
    let world = with_marketplace();
    let expected = json!([
        { "name": "reflect", "marketplace": "community", "description": "Looks back", "triggers": ["retro", "lessons"] },
        { "name": "verify", "marketplace": "community", "description": "Verifies", "triggers": ["check"] },
    ]);
    assert_eq!(
        world.run(&["marketplace", "browse", "--json"]).ok().json(),
        expected
    );
    world
        .run(&["marketplace", "browse", "community"])
        .ok()
        .prints("retro, lessons");
    world
        .run(&["marketplace", "browse", "other"])
        .fails(1, "no marketplace called");
    world
        .run(&["marketplace", "list"])
        .ok()
        .prints("community\t../kit\n");
}

#[test]
fn install_then_uninstall_restores_every_byte() {
    let world = with_marketplace();
    #[cfg(unix)]
    let mode = {
        use std::os::unix::fs::PermissionsExt;
        let script = world.project.join("../kit/plugins/reflect/run.sh");
        world.write(&script, "");
        std::fs::set_permissions(script, PermissionsExt::from_mode(0o755)).unwrap();
        |path: &str| {
            world
                .project
                .join(path)
                .metadata()
                .unwrap()
                .permissions()
                .mode()
        }
    };
    let before = world.files();
    world.run(&["marketplace", "install", "reflect"]).ok();
    #[cfg(unix)]
    assert_ne!(mode(".opencode/skills/reflect/run.sh") & 0o100, 0);
    world
        .run(&["plugin", "install", "reflect@community"])
        .ok()
        .prints("Nothing to change");
    let listed = world.run(&["plugin", "list", "--json"]).ok().json();
    assert_eq!(
        [&listed[0]["source"], &listed[0]["version"]],
        ["community", "1.2.0"]
    );
    world.run(&["plugin", "uninstall", "reflect"]).ok();
    assert_eq!(world.files(), before);

    world.run(&["marketplace", "add", "second", "../kit"]).ok();
    world
        .run(&["plugin", "install", "verify"])
        .fails(2, "verify@community");
    world
        .run(&["marketplace", "install", "verify", "--from=second"])
        .ok();
    world
        .run(&["plugin", "install", "absent@second"])
        .fails(1, "no plugin called");
    world.run(&["marketplace", "remove", "second"]).ok();
    assert!(world.exists(".opencode/skills/verify/SKILL.md"));
}

#[test]
fn only_a_recorded_plugin_is_removed_and_no_text_of_the_users_is_lost() {
    let world = with_marketplace();
    world.write(SKILL, "my own");
    world.write(".squad/plugins.json", r#"[{"name":".."}]"#);
    let before = world.files();
    for name in ["/", "..", ".", "", "reflect"] {
        world
            .run(&["plugin", "uninstall", name])
            .fails(1, "is installed");
    }
    world
        .run(&["plugin", "install", "reflect"])
        .fails(1, "not an installed plugin");
    assert_eq!(world.files(), before);

    // As the Go tool records it, with no list of files.
    world.write(
        ".squad/plugins.json",
        r#"[{"name":"reflect","source":"community"}]"#,
    );
    world.run(&["plugin", "uninstall", "reflect"]).ok();
    assert_eq!(backups(&world), ["my own"]);

    world.run(&["plugin", "install", "reflect"]).ok();
    world.write(".opencode/skills/reflect/notes.md", "added");
    world.run(&["plugin", "uninstall", "reflect"]).ok();
    assert!(!world.exists(SKILL) && world.exists(".opencode/skills/reflect/notes.md"));
}

#[test]
fn a_catalog_cannot_reach_outside_its_folder() {
    let world = with_marketplace();
    world.write("../outside/SKILL.md", "private");
    let outside = world.project.join("../outside");
    #[cfg(unix)]
    std::os::unix::fs::symlink(&outside, world.project.join("../kit/link")).unwrap();
    let entries = [
        json!({ "name": "x", "path": "../outside" }),
        json!({ "name": "x", "path": outside }),
        json!({ "name": "x", "path": "link" }),
        json!({ "name": "../x", "path": "extra/v" }),
    ];
    for entry in entries {
        kit(&world, &[("marketplace.json", &json!([entry]).to_string())]);
        world
            .run(&["plugin", "install", "x"])
            .fails(1, "cannot read the marketplace");
    }
    kit(&world, &[("marketplace.json", &" ".repeat(5 << 20))]);
    world.run(&["marketplace", "browse"]).fails(1, "4 MiB");
    world
        .run(&["plugin", "install", "../x"])
        .fails(2, "cannot be used as a name");
    assert!(!world.exists(".opencode"));
}

#[test]
fn a_description_may_hold_a_bare_colon_as_it_may_in_opencode() {
    let world = crate::recall::team_with(&[]);
    let skill =
        "---\nname: r\ndescription: Use when: a \"task\" ends\ntriggers: retro\n---\nText\n";
    world.write("../market/plugins/r/SKILL.md", skill);
    world.run(&["marketplace", "add", "m", "../market"]).ok();
    let offers = world.run(&["marketplace", "browse"]).ok();
    offers.prints("Use when: a \"task\" ends").prints("retro");
}
