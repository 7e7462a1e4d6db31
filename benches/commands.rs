//! Everyday commands.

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
