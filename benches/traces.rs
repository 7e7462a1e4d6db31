//! `traces` on a long history, beside a short one.

use std::process::Stdio;
use std::time::Duration;

use serde_json::json;
use sysinfo::{Pid, ProcessesToUpdate, System};

use crate::measure::{medians, report, time};
use crate::support::history::History;
use crate::support::{Version, World};

/// Four in five are model calls, so these make a little over a million spans.
const MESSAGES: i64 = 1_250_000;
const FOLLOWED: Duration = Duration::from_secs(20);

pub fn on_a_long_history() {
    let [(long, ingest), (short, _)] = [MESSAGES, 2000].map(with_history);
    let (history, peer) = (format!("{MESSAGES} messages"), "2,000 messages");
    println!("| First `traces`, {history} | {ingest:.1?} | | | |");
    let list = |world: &World| time(world.squad(&["traces", "--last", "20"]));
    let [ours, theirs] = medians(31, [&|| list(&long), &|| list(&short)]);
    report(
        &format!("`traces --last 20`, {history}"),
        ours,
        peer,
        theirs,
    );
    let case = format!("Processor time of an idle `--follow` in {FOLLOWED:?}, {history}");
    report(&case, idle(&long), peer, idle(&short));
}

/// With the time that it took to read it all.
fn with_history(messages: i64) -> (World, Duration) {
    let mut world = World::with_team("");
    // In version 2 so long a history would take gigabytes.
    world.use_opencode(Version::V1);
    let _model = world.start_model(json!([]));
    History::of(&world).fill(messages);
    let took = time(world.squad(&["traces"]));
    let spans = world.read(".squad/traces/spans.jsonl").lines().count();
    assert!(spans as i64 > messages * 4 / 5);
    (world, took)
}

fn idle(world: &World) -> Duration {
    let mut follow = world.squad(&["traces", "--follow"]);
    let follow = follow.stdout(Stdio::null()).stderr(Stdio::null());
    let mut follow = follow.spawn().unwrap();
    std::thread::sleep(FOLLOWED);
    assert!(follow.try_wait().unwrap().is_none());
    let (mut system, pid) = (System::new(), Pid::from_u32(follow.id()));
    system.refresh_processes(ProcessesToUpdate::Some(&[pid]), false);
    let used = system.process(pid).unwrap().accumulated_cpu_time();
    follow.kill().unwrap();
    follow.wait().unwrap();
    Duration::from_millis(used)
}
