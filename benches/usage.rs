//! `usage` on a large OpenCode database, beside the other programs that add it up.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::measure::{medians, report, report_memory, time};
use crate::support::history::{History, answer};
use crate::support::{Outcome, Version, World};

pub fn beside_stats_and_ccusage() {
    compare(Version::V2, 100_000, 5);
    compare(Version::V1, 100_000, 5);
    compare(Version::V1, 1_000_000, 3);
}

fn ccusage(world: &World) -> Command {
    let peers = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/peers/node_modules/.bin");
    let mut command = world.command(peers.join("ccusage"));
    command.args(["opencode", "daily", "--offline", "--json"]);
    command
}

fn compare(version: Version, messages: i64, runs: usize) {
    let mut world = World::with_team("");
    world.use_opencode(version);
    let _model = world.start_model(json!([]));
    let history = History::of(&world);
    history.fill(messages);
    let ours = || world.squad(&["usage", "--json"]);
    let uncached = || {
        // There is none the first time.
        let _ = std::fs::remove_dir_all(world.home.join(".squad-oc/usage"));
        ours()
    };
    let said = |mut command: Command| Outcome::from(command.output().unwrap()).ok().json();
    let (our_total, their_total) = (&said(ours())["total"], &said(ccusage(&world))["totals"]);
    assert_eq!(our_total["tokens"]["fresh"], their_total["inputTokens"]);
    assert_eq!(
        our_total["tokens"]["cached"],
        their_total["cacheReadTokens"]
    );

    // Several times slower than ccusage, so it is timed only once.
    let mut stats = world.command("opencode");
    stats.arg("stats");
    // Otherwise version 2 would start its background service, and leave it running.
    if version == Version::V2 {
        stats.args(["--standalone", "--all"]);
    }
    let stats = time(stats);
    let now = || jiff::Timestamp::now().as_millisecond();
    history.session("live", "Under way", now());
    let after_a_call = || {
        history.message("live", now(), answer("squad", "fast", 1));
        time(ours())
    };
    let [theirs, first, repeat, changed] = medians(
        runs,
        [
            &|| time(ccusage(&world)),
            &|| time(uncached()),
            &|| time(ours()),
            &after_a_call,
        ],
    );
    let release = if version == Version::V1 { 1 } else { 2 };
    let case = format!("`usage`, {messages} messages of OpenCode {release}");
    let peer = "ccusage 20.0.24";
    report(&format!("{case}: first"), first, "`opencode stats`", stats);
    report(&format!("{case}: first"), first, peer, theirs);
    report(&format!("{case}: repeat"), repeat, peer, theirs);
    report(
        &format!("{case}: repeat after a new call"),
        changed,
        peer,
        theirs,
    );
    let peaks = [uncached(), ccusage(&world)].map(|command| peak_memory(&world, &command));
    report_memory("Its peak memory", peaks[0], peer, peaks[1]);
}

/// By GNU time. Sampling would miss most of so short a run.
fn peak_memory(world: &World, command: &Command) -> u64 {
    let mut gauge = world.command("time");
    gauge
        .arg("--format=%M")
        .arg(command.get_program())
        .args(command.get_args());
    let said = Outcome::from(gauge.output().unwrap()).ok().stderr;
    said.lines().last().unwrap().parse::<u64>().unwrap() << 10
}
