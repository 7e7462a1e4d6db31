//! A new project, and one ten times the largest realistic size: 50 members, 5 MB of memory,
//! 10,000 tasks and a million spans. In both, task 1 is merged and task 2 is ready.

use std::fs::File;
use std::io::{BufWriter, Write};

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::pipeline::{approve, policy, work};
use crate::support::{World, large_team};

const TASKS: u32 = 10_000;
/// The last week's, which have not been cleaned away. A tenth of them are still to be merged.
const RECENT: u32 = 1000;
const SPANS_PER_TASK: usize = 100;
const SPANS: &str = ".squad/traces/spans.jsonl";

pub fn both() -> [World; 2] {
    let (new, large) = (with_two_tasks(), with_two_tasks());
    large_team::grow(&large.project.join(".squad"));
    large.run(&["recast"]).ok();
    copy_tasks(&large);
    copy_spans(&large);
    [new, large]
}

fn with_two_tasks() -> World {
    let mut world = World::with_team(&policy(""));
    world.commit_all("Add the team");
    let _model = world.start_model(json!([work(r"(\w+)", "echo new > {{1}}"), approve("")]));
    world.add_task("First");
    world.add_task("Second");
    world.run(&["task", "run"]).ok();
    world.run(&["task", "merge", "1"]).ok();
    world
}

fn copy_tasks(world: &World) {
    let ledger = Connection::open(world.project.join(".git/squad-oc/ledger.db")).unwrap();
    let old = TASKS - RECENT;
    let sql = format!(
        "CREATE TEMP TABLE copies AS
         WITH RECURSIVE n(i) AS (SELECT 3 UNION ALL SELECT i + 1 FROM n WHERE i < {TASKS})
         SELECT i, iif(i > {old} AND i % 10 = 0, 2, 1) AS original, i <= {old} AS gone,
                unixepoch() - iif(i > {old}, ({TASKS} - i) * 500, 604800 + ({old} - i) * 6000) AS at
         FROM n;
         INSERT INTO tasks (id, state, cleaned, updated, facts)
         SELECT i, state, gone, at * 1000, json_set(facts, '$.id', i, '$.title', 'Task number ' || i,
                '$.branch', 'squad/t' || i, '$.trace', printf('%032x', i),
                '$.cleaned', json(iif(gone, 'true', 'false')), '$.updated', strftime('%FT%TZ', at, 'unixepoch'))
         FROM copies JOIN tasks ON id = original;
         INSERT INTO history (task, at, text, detail)
         SELECT i, copies.at * 1000, text, detail FROM copies JOIN history ON task = original
         WHERE NOT (gone AND detail) ORDER BY i, id;
         INSERT INTO outcomes SELECT i, state, copies.at * 1000, json_set(facts, '$.id', i)
         FROM copies JOIN outcomes ON task = original;
         INSERT OR IGNORE INTO spending
         SELECT copies.at / 900, i, engine, conversation || i, agent, model, copies.at * 1000, calls, unpriced,
                unmeasured, input, output, reasoning, cache_read, cache_write, usd
         FROM copies JOIN spending ON task = original;"
    );
    ledger.execute_batch(&sql).unwrap();
}

/// Each task gets the first one's spans, with its model calls repeated.
fn copy_spans(world: &World) {
    let real = world.read(SPANS);
    let spans = real
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let trace = world.run(&["task", "show", "1", "--json"]).ok().json()["trace"].clone();
    let (calls, mut model): (Vec<_>, Vec<_>) = spans
        .filter(|span| span["traceId"] == trace)
        .partition(|span| span["name"].as_str().unwrap().starts_with("gen_ai."));
    let room = SPANS_PER_TASK - model.len();
    for (number, mut call) in calls.into_iter().cycle().take(room).enumerate() {
        call["spanId"] = format!("{:016x}", number + 1).into();
        call.as_object_mut().unwrap().remove("prompt");
        model.push(call);
    }
    let model: String = model.iter().map(|span| format!("{span}\n")).collect();
    let pieces: Vec<_> = model.split(trace.as_str().unwrap()).collect();
    let mut file = BufWriter::new(File::create(world.project.join(SPANS)).unwrap());
    for task in 3..=TASKS {
        file.write_all(pieces.join(&format!("{task:032x}")).as_bytes())
            .unwrap();
    }
    file.write_all(real.as_bytes()).unwrap();
}
