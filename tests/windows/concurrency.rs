//! Many processes at once.

use std::collections::BTreeSet;

use super::{json, run};
use crate::support::{World, sized};

const WRITERS: usize = 16;

/// The texts of all the mail that `name` has, taken until there is none.
fn drain(world: &World, name: &str) -> Vec<String> {
    let batch = || {
        let letters = json(world, &format!("window mail --as {name}"));
        let letters = letters.as_array().unwrap().iter();
        let texts: Vec<_> = letters
            .map(|it| it["text"].as_str().unwrap().to_owned())
            .collect();
        (!texts.is_empty()).then_some(texts)
    };
    std::iter::from_fn(batch).flatten().collect()
}

/// Each joins, adds and acknowledges a task, decides, writes letters, and reads from a shared inbox.
fn write(world: &World, writer: usize, letters: usize) -> Vec<String> {
    let name = format!("w{writer}");
    run(world, &format!("window join {name}")).ok();
    let id = json(world, &format!("task add 'Task of {name}' --window {name}"))["id"].clone();
    run(world, &format!("window ack {id} --as {name}")).ok();
    run(world, &format!("decide 'Decision of {name}.'")).ok();
    for letter in 0..letters {
        run(
            world,
            &format!("window send hub '{name} {letter}' --as {name}"),
        )
        .ok();
    }
    drain(world, "hub")
}

#[test]
fn sixteen_processes_writing_at_once_lose_nothing_soak() {
    let (world, letters) = (World::with_team(""), sized(5, 200));
    run(&world, "window join hub").ok();
    let read: Vec<String> = std::thread::scope(|scope| {
        let world = &world;
        let start = |writer| scope.spawn(move || write(world, writer, letters));
        let writers: Vec<_> = (0..WRITERS).map(start).collect();
        writers
            .into_iter()
            .flat_map(|it| it.join().unwrap())
            .collect()
    });

    assert_eq!(read.len(), WRITERS * letters, "each letter is read once");
    assert_eq!(BTreeSet::from_iter(&read).len(), read.len());
    let (listed, decisions) = (
        json(&world, "window list"),
        world.read(".squad/decisions.md"),
    );
    let seats = &listed["windows"].as_array().unwrap()[1..];
    assert_eq!(seats.len(), WRITERS);
    for seat in seats {
        let (name, task) = (seat["name"].as_str().unwrap(), &seat["tasks"][0]);
        assert_eq!(task["title"], format!("Task of {name}"));
        assert_eq!(task["state"], "working");
        assert!(decisions.contains(&format!("**Decision:** Decision of {name}.")));
    }
}
