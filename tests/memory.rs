//! What reaches a real work prompt.

use serde_json::json;

use crate::support::World;
use crate::support::large_team::{self, OLD_DECISION, RULE};
use crate::support::pipeline::{approve, policy, work};

const BUDGET: usize = 6000;

#[test]
fn a_large_teams_prompt_is_within_budget_and_holds_the_one_old_decision() {
    let mut world = World::with_team(&policy(""));
    let team = world.project.join(".squad");
    large_team::grow(&team);
    world.run(&["recast"]).ok();
    let status = world.run(&["status", "--json"]).ok().json();
    assert_eq!(status["members"].as_array().unwrap().len(), 50);
    assert!(team.join("decisions.md").metadata().unwrap().len() > 5_000_000);
    // A lesson that was merged, and that this checkout lacks.
    world.write(
        ".squad/log/merged.md",
        "### 2026-01-01 — Invoices\n- **Learned:** Fixtures are in euros.\n",
    );
    world.add_task("Fix the wrong total on an invoice page");
    std::fs::remove_file(team.join("log/merged.md")).unwrap();

    let model = world.start_model(json!([work("", "echo x > total.txt"), approve("")]));
    world.run(&["task", "run"]).ok();

    let prompt = model.requests_about("Squad step: work").remove(0).user;
    let (_, rest) = prompt
        .split_once("## What the team has decided and learned")
        .unwrap();
    let memory = rest.split_once("When you have finished").unwrap().0.trim();
    assert!(
        memory.len() <= BUDGET && prompt.len() < 2 * BUDGET,
        "{prompt}"
    );
    let places = [RULE, OLD_DECISION, "Fixtures are in euros."].map(|text| memory.find(text));
    assert!(
        places[0].is_some() && places[0] < places[1] && places[0] < places[2],
        "{memory}"
    );
}
