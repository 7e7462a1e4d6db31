use super::*;

#[test]
fn shows_the_first_decisions_and_the_last_poll_from_any_subfolder() {
    let world = new_team();
    let entries: String = (1..=9)
        .map(|number| format!("### Choice {number}\n\n"))
        .collect();
    world.write(".squad/decisions.md", format!("# Decisions\n\n{entries}"));
    // Past the limit on reading a whole file, so this passes only if the head alone is read.
    let file = std::fs::File::options()
        .append(true)
        .open(world.project.join(".squad/decisions.md"));
    file.unwrap().set_len(100 << 20).unwrap();
    world.write(".squad/ralph-status.json", r#"{"lastPoll": "2027-01-02T03:04:05Z", "lastSummary": "issues=3", "lastError": "offline\u001b[2J"}"#);
    world.write("src/deep/file", "");

    let shown = world
        .run(&["-C", "src/deep", "status"])
        .ok()
        .prints("Choice 8")
        .prints("2027-01-02T03:04:05Z issues=3")
        .prints("offline");
    assert!(!shown.stdout.contains("Choice 9") && !shown.stdout.contains('\u{1b}'));
}

#[test]
fn without_a_team_the_way_out_is_init() {
    for command in ["status", "cast", "recast", "upgrade", "charter"] {
        refused(&World::new(), &[command], 1, "squad-oc init");
    }
}
