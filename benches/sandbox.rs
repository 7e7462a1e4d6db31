//! What the sandbox adds to each command that an agent runs, as its trace has it.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::measure::report;
use crate::support::World;
use crate::support::pipeline::{approve, bash, done, step};

const COMMANDS: usize = 41;

pub fn per_command() {
    let [with, without] = [&[][..], &["--no-sandbox"]].map(median_command);
    report(
        "An agent's command in the sandbox",
        with,
        "`--no-sandbox`",
        without,
    );
}

fn median_command(flags: &[&str]) -> Duration {
    let mut world = World::with_team("");
    let commands = (0..COMMANDS).map(|number| bash(&format!(": > {number}")));
    let turns: Value = commands.chain([done("Done.")]).collect();
    let _model = world.start_model(json!([step("work", "", turns), approve("")]));
    world.add_task("Many commands");
    world.run(&[&["task", "run"], flags].concat()).ok();

    let spans = world.run(&["traces", "--json", "--last", "0"]).ok().json();
    let tools = spans
        .as_array()
        .unwrap()
        .iter()
        .filter(|span| span["name"] == "gen_ai.execute_tool");
    let time = |span: &Value, key: &str| span[key].as_str().unwrap().parse::<Timestamp>().unwrap();
    let mut times: Vec<_> = tools
        .map(|span| time(span, "end").duration_since(time(span, "start")))
        .collect();
    assert_eq!(times.len(), COMMANDS);
    times.sort();
    times[COMMANDS / 2].unsigned_abs()
}
