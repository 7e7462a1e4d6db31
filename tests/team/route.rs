use serde_json::json;

use super::*;

fn team_routed_by(routing: &str) -> World {
    let world = World::new();
    world.write(ROSTER, "## Members\n| Name | Role |\n|-|-|\n| Ivy | Lead |\n| Old Oak | Web |\n| Fir | QA |\n| Scribe | Notes |\n");
    world.write(ROUTING, routing);
    world
}

#[test]
fn keywords_match_whole_words_and_a_close_call_stays_open() {
    let world = team_routed_by(
        "| Work Type | Route To | Examples |\n|-|-|-|\n\
         | ui | Old Oak 🎨 + Ivy | \"Fix the seat map\", café |\n\
         | test | QA | CI/CD |\n\
         | Invoices & tax | @copilot / **Ivy** | credit notes |\n\
         | Session logging | Scribe | |\n\n\
         | Label | Action | Who |\n|-|-|-|\n| `squad` | Triage the guide | Ivy |\n",
    );
    for (text, member) in [
        ("Build the latest guide", json!(null)),
        ("The UI flickers", json!("Old Oak")),
        ("Testing takes an hour", json!("Fir")),
        ("CI is red", json!("Fir")),
        ("Wrong invoice total", json!("Ivy")),
        ("Cafe list is empty", json!("Old Oak")),
        ("Seat map is blank", json!("Old Oak")),
        ("Fix the map", json!(null)),
        ("Test the UI", json!(null)),
        ("Session logging is noisy", json!(null)),
        ("Tax is wrong\n\nPlease add a test.", json!("Ivy")),
    ] {
        assert_eq!(routed(&world, text), member, "{text}");
    }
    world
        .run(&["route", "Test", "the", "UI"])
        .ok()
        .prints("fits both");
    world.run(&["route", " "]).fails(2, "empty");
}

#[test]
fn the_most_specific_path_wins() {
    let world = team_routed_by(
        "| Pattern | Agent | Priority |\n|-|-|-|\n\
         | `**/*.check.*` | Fir | advisory |\n| src/** | Ivy | primary |\n| `*.css` | old-oak | primary |\n\n\
         | Module | Primary | Secondary |\n|-|-|-|\n| `src/web/` | Old Oak | Fir |\n| cli.py, ui.py | Fir | |\n",
    );
    for (text, member) in [
        ("Panic in src/parse.rs:12.", json!("Ivy")),
        ("Look at `./src\\web\\app.ts`", json!("Old Oak")),
        ("src/a.check.js fails", json!("Ivy")),
        ("lib/a.check.js fails", json!("Fir")),
        ("Split tools/cli.py", json!("Fir")),
        ("Port the cli from other.py", json!(null)),
        ("Tidy theme/site.CSS", json!("Old Oak")),
        ("See https://example.com/src/a and resrc/b", json!(null)),
    ] {
        assert_eq!(routed(&world, text), member, "{text}");
    }
}

#[test]
fn columns_are_found_by_content_when_their_titles_are_new() {
    let world = team_routed_by(
        "| Responsable | Domaine |\n|-|-|\n| Ivy | facturation |\n| Fir | qualité |\n",
    );
    assert_eq!(routed(&world, "Revoir la qualité"), "Fir");
    world.run(&["cast", "--add", "Docs"]).ok();
    assert_eq!(routed(&world, "Write a tutorial"), "Docs");
}

#[test]
fn init_gives_members_the_folders_that_the_project_has() {
    let world = World::new();
    world.write("src/api/users.ts", "");
    world.run(&["init"]).ok();
    assert_eq!(routed(&world, "Tidy src/api/users.ts"), "Backend");
    assert!(!world.read(ROUTING).contains("web/**"));
}
