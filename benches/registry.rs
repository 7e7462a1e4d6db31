//! Registry calls with 100,000 events in the ledger. The target is 10 ms.

use std::time::{Duration, Instant};

use rusqlite::Connection;
use serde_json::json;

use crate::measure::{median, time};
use crate::support::World;

const RUNS: usize = 101;
const TASKS: u32 = 2000;
/// As many letters as lines of history.
const EACH: u32 = 50_000;

pub fn with_a_long_history() {
    let world = World::with_team("");
    let mut ana = world.connect_mcp();
    ana.call("join", json!({"name": "ana"}));
    world.run(&["window", "join", "bo"]).ok();
    ana.call("add", json!({"title": "Open", "window": "ana"}));
    grow(&world);

    let letter = json!({"action": "send", "to": "bo", "text": "Hello"});
    for (name, tool, arguments) in [
        ("mail send", "mail", letter),
        ("mail read", "mail", json!({"action": "read"})),
        ("mail sent", "mail", json!({"action": "sent"})),
        ("work ack", "work", json!({"action": "ack", "id": 1})),
        ("wait 0 s", "wait", json!({"ids": [1], "seconds": 0})),
        ("list", "list", json!({})),
        ("list one", "list", json!({"id": 1})),
    ] {
        report(&format!("MCP `{name}`"), || {
            let start = Instant::now();
            ana.call(tool, arguments.clone());
            start.elapsed()
        });
    }
    for line in [
        "send bo Hello --as ana",
        "mail --as bo",
        "ack 1 --as ana",
        "list",
    ] {
        let words: Vec<_> = std::iter::once("window").chain(line.split(' ')).collect();
        report(&format!("`window {line}`"), || time(world.squad(&words)));
    }
}

fn report(case: &str, mut run: impl FnMut() -> Duration) {
    let took = median((0..RUNS).map(|_| run()).collect());
    println!("| {case}, 100,000 events | {took:.1?} | the target | 10ms | |");
}

/// Merged copies of the task, their history, and mail that has been read.
fn grow(world: &World) {
    let numbers = |last| {
        format!("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {last})")
    };
    let (tasks, each) = (numbers(TASKS), numbers(EACH));
    let sql = format!(
        "{tasks} INSERT INTO tasks (id, state, cleaned, facts)
         SELECT i + 1, 'merged', 0, json_set(facts, '$.id', i + 1, '$.hold', 'merged')
         FROM n, tasks WHERE id = 1;
         {each} INSERT INTO history (task, at, text, detail)
         SELECT i % {TASKS} + 1, i, 'Something happened, for time number ' || i, 0 FROM n;
         {each} INSERT INTO mail (sender, recipient, kind, task, text, sent, read)
         SELECT iif(i % 2, 'ana', 'bo'), iif(i % 2, 'bo', 'ana'), 'message', i % {TASKS} + 1,
                'A letter of ordinary length, number ' || i, i, i FROM n;"
    );
    let ledger = Connection::open(world.project.join(".git/squad-oc/ledger.db")).unwrap();
    ledger.execute_batch(&sql).unwrap();
}
