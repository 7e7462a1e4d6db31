//! A team's files, a snapshot of them, and the user's reports of capacity.

use super::{fixture, stored_project};
use crate::support::World;

#[test]
fn the_team_is_read_and_its_snapshot_gives_the_same_team() {
    let (stored, imported) = (stored_project(), World::with_repository(&[]));
    imported
        .run(&["import", &fixture("snapshot.json"), "--with-host", "--yes"])
        .ok();
    let [before, after] = [&stored, &imported].map(|world| {
        let recalled = world.run(&["recall", "cents"]).ok();
        recalled.prints("Amounts are whole cents.");
        world.run(&["status", "--json"]).ok().json()
    });
    assert_eq!(before["problems"], serde_json::json!([]));
    assert_eq!(before["members"].as_array().unwrap().len(), 4);
    assert_eq!(before["members"], after["members"]);
    for path in [
        "team.md",
        "routing.md",
        "decisions.md",
        "agents/backend/charter.md",
    ] {
        let path = format!(".squad/{path}");
        assert_eq!(stored.read(&path), imported.read(&path), "{path}");
    }
}

#[test]
fn a_report_of_capacity_is_read() {
    let world = World::new();
    let report = world.read(fixture("capacity.json"));
    world.write(world.home.join(".squad-oc/capacity.json"), report);
    let reports = world.run(&["capacity", "--json"]).ok().json();
    assert_eq!(reports[0]["percent"], 40.0);
}
