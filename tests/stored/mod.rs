//! What earlier releases stored opens whole, and its tasks go on.
//!
//! The files in `v1/` were written by the build of commit 4372ea8, and never change. `make.rs` says
//! how, and makes the next folder when a format changes.

mod comments;
mod ledger;
mod make;
mod team;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Model, Outcome, World};

/// A file beside this one.
fn file(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored");
    folder.join(name)
}

fn fixture(name: &str) -> String {
    file("v1").join(name).display().to_string()
}

/// The stored project, with its team, git folder, ledger and traces. Its checkouts are gone.
fn stored_project() -> World {
    unpack("project.tar.gz")
}

fn unpack(archive: &str) -> World {
    let world = World::new();
    let mut tar = world.command("tar");
    tar.args(["-xzf", &fixture(archive)]);
    Outcome::from(tar.output().unwrap()).ok();
    world
}

/// Has Claude Code work the tasks, by the rules that the fixtures were made with.
fn start_model(world: &mut World) -> Model {
    let settings = world.home.join(".squad-oc/settings.toml");
    world.write(settings, "engines.order = ['claude']");
    let rules = world.read(file("model.json"));
    world.start_model(serde_json::from_str(&rules).unwrap())
}

/// Runs each command in `printed.txt` that begins with `prefix`, and expects what it printed then.
fn expect_as_printed(world: &World, prefix: &str) {
    let transcript = world.read(fixture("printed.txt"));
    let entries = transcript.split("\n$ ").skip(1);
    let entries: Vec<_> = entries.filter(|it| it.starts_with(prefix)).collect();
    assert!(!entries.is_empty(), "no command begins with {prefix:?}");
    for entry in entries {
        let (command, printed) = entry.split_once('\n').unwrap();
        let now = world.run(&Vec::from_iter(command.split(' '))).ok().json();
        expect_within(&serde_json::from_str(printed).unwrap(), &now, command);
    }
}

/// `new` may have more keys than `old`. `"*"` in `old` stands for a value that is not stored.
fn expect_within(old: &Value, new: &Value, place: &str) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, old) in old {
                let place = format!("{place}: {key}");
                let new = new.get(key).unwrap_or_else(|| panic!("{place} is gone"));
                expect_within(old, new, &place);
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                expect_within(old, new, &format!("{place}: {index}"));
            }
        }
        // The last digits of a sum depend on the order of adding.
        (Value::Number(_), Value::Number(_)) => {
            let difference = old.as_f64().unwrap() - new.as_f64().unwrap();
            assert!(difference.abs() < 1e-9, "{place}: {new}, and was {old}");
        }
        _ => assert!(old == "*" || old == new, "{place}: {new}, and was {old}"),
    }
}
