//! Everyday commands.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use crate::measure::{medians, report, time};
use crate::support::World;

const INIT: [&str; 3] = ["init", "--preset", "default"];

fn project() -> World {
    World::with_repository(&[("package.json", r#"{"scripts": {"test": "node --test"}}"#)])
}

fn original(world: &World, command: &str) -> Command {
    let peers = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/peers/node_modules/.bin");
    let mut node = world.command(peers.join("node"));
    node.arg(peers.join("squad"))
        .arg(command)
        .env("SQUAD_NO_UPDATE_CHECK", "1");
    node
}

pub fn beside_the_original() {
    let peer = "Squad CLI 0.10.0";
    let ours = || {
        let world = project();
        time(world.squad(&INIT))
    };
    let theirs = || {
        let world = project();
        time(original(&world, "init"))
    };
    let [our_time, their_time] = medians(15, [&ours, &theirs]);
    report("`init`", our_time, peer, their_time);

    let (ours, theirs) = (project(), project());
    time(ours.squad(&INIT));
    time(original(&theirs, "init"));
    for command in ["status", "cast"] {
        let [ours, theirs] = medians(
            15,
            [&|| time(ours.squad(&[command])), &|| {
                time(original(&theirs, command))
            }],
        );
        report(&format!("`{command}`"), ours, peer, theirs);
    }
}

/// 50 members and 5 MB of decisions, whose words follow a long-tailed distribution.
fn large_team() -> World {
    let world = project();
    time(world.squad(&INIT));
    for number in 5..=50 {
        time(world.squad(&["cast", "--add", &format!("Member{number}")]));
    }
    let (mut decisions, mut seed) = (String::from("# Decisions\n"), 1u64);
    let mut word = || {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let common = [
            "cache", "test", "server", "error", "release", "queue", "schema", "page",
        ];
        let rank = (seed >> 33) % (1 << ((seed >> 20) % 14));
        common
            .get(rank as usize)
            .map_or_else(|| format!("term{rank}"), ToString::to_string)
    };
    while decisions.len() < 5_000_000 {
        let [title, body] =
            [4, 60].map(|words| (0..words).map(|_| word()).collect::<Vec<_>>().join(" "));
        write!(
            decisions,
            "\n### 2026-03-04 — {title}\n\n- **Decision:** {body}\n"
        )
        .unwrap();
    }
    world.write(".squad/decisions.md", decisions);
    world
}

pub fn on_a_large_team() {
    let (large, new) = (large_team(), project());
    time(new.squad(&INIT));
    for args in [
        &["status"][..],
        &["recall", "term700"],
        &["recall", "server cache error"],
        &["route", "Fix the API"],
    ] {
        let [large, new] = medians(31, [&|| time(large.squad(args)), &|| time(new.squad(args))]);
        report(
            &format!("`{}`, 50 members and 5 MB", args.join(" ")),
            large,
            "a new team",
            new,
        );
    }
}
