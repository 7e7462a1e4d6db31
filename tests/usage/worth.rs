//! What tasks cost and bought. Claude Code starts fastest, so it does the work.

use serde_json::{Value, json};

use crate::support::World;
use crate::support::pipeline::{approve, policy, send_back, times, work};

#[test]
fn estimates_rest_on_real_tasks_and_say_how_many() {
    let mut world = World::with_team(&policy(""));
    world.write(
        world.home.join(".squad-oc/settings.toml"),
        "engines.order = ['claude']",
    );
    let _model = world.start_model(json!([
        work(r"(\w+)", "echo more >> {{1}}"),
        times(1, send_back("Again", "Too short.")),
        approve(""),
    ]));
    let work = |titles: &[&str]| {
        titles.iter().for_each(|title| world.add_task(title));
        world.run(&["task", "run"]).ok();
    };
    work(&["Alpha", "Again"]);
    let early = world.run(&["usage"]).ok();
    early
        .prints("Cost per merged task: too little data")
        .prints("First pass by member: Backend 1 of 2 (too little data)")
        .prints("Next task: claude (too little data");

    work(&["Bravo", "Delta", "Waste"]);
    let cost = |title| world.task(title)["cost"].as_f64().unwrap();
    let spent = cost("Alpha") + cost("Again") + cost("Waste");
    for (verb, id) in [("merge", "1"), ("merge", "2"), ("discard", "5")] {
        world.run(&["task", verb, id]).ok();
    }
    let report = world.usage(&["--by", "task"]);
    let number = |value: &Value| value.as_f64().unwrap();
    let dearest = &report["rows"][0];
    assert_eq!(
        json!([dearest["task"], dearest["title"], dearest["calls"]]),
        json!([2, "t2 Again", 6])
    );
    assert!((number(&dearest["cost"]) - cost("Again")).abs() < 1e-8);

    // A round is three calls of 1,050 tokens: two to work and one to review.
    let merged = &report["perMergedTask"];
    assert_eq!(
        json!([merged["sample"], merged["discarded"], merged["tokens"]]),
        json!([2, 1, 6300])
    );
    assert!((number(&merged["cost"]) - spent / 2.0).abs() < 1e-8);
    let rate = json!([{"name": "Backend", "passed": 4, "sample": 5, "rate": 0.8}]);
    assert_eq!(report["firstPass"]["members"], rate);
    assert_eq!(report["firstPass"]["models"][0]["rate"], 0.8);
    let handover = ("Alpha".len() + "Did as asked.".len()).div_ceil(4);
    let kept = json!({"sample": 4, "tokens": 5 * 3150 - 4 * handover, "perTask": null});
    assert_eq!(report["keptOffManager"], kept);
    let advice = "Next task: claude, balanced tier (4 of its 5 tasks passed first time, at $";
    world.run(&["usage"]).ok().prints(advice);

    let now = jiff::Timestamp::now().to_string();
    world.run(&["task", "clean"]).ok();
    let later = world.usage(&["--since", &now]);
    assert_eq!(
        json!([later["rows"], later["perMergedTask"]["sample"]]),
        json!([[], 0])
    );
    assert_eq!(world.usage(&[])["perMergedTask"], *merged);
}
