//! The `window` commands, and what becomes of the files in a checkout.

use super::{Dismiss, checkout, json, run};
use crate::support::pipeline::policy;
use crate::support::{Outcome, World};

fn with_windows(names: &[&str]) -> World {
    let world = World::with_team(&policy(""));
    for name in names {
        world.run(&["window", "join", name]).ok();
    }
    world
}

#[track_caller]
fn take_up(world: &World, id: u32, name: &str) -> Outcome {
    run(world, &format!("window ack {id} --as {name}")).ok();
    run(world, &format!("window start {id} --as {name}")).ok()
}

/// The commit, once its checks have ended.
#[track_caller]
fn checked(world: &World, id: u32) -> String {
    run(world, &format!("task log {id} -f")).ok();
    let task = json(world, &format!("task show {id}"));
    task["head"].as_str().unwrap().into()
}

#[test]
fn no_edit_is_lost_as_tasks_and_windows_change() {
    let world = with_windows(&["ana", "bo", "cy"]);
    let _dismiss = Dismiss(&world);
    let (anas, bos) = (checkout(&world, "ana"), checkout(&world, "bo"));
    run(&world, "task add One --window ana --reviewer cy").ok();
    run(&world, "task add Two").ok();
    run(&world, "task wait 2").fails(1, "nothing is working task 2");
    run(&world, "window assign 2 ana").ok().prints("ana's turn");
    run(&world, "task wait 2 --seconds 0").fails(1, "still waiting");
    run(&world, "task run").ok().warns("No task is queued");

    world.write(anas.join("stray.txt"), "of no task");
    let started = take_up(&world, 1, "ana").stdout;
    let kept = started
        .split("kept in ")
        .nth(1)
        .unwrap()
        .trim()
        .trim_end_matches('.');
    assert_eq!(
        world.git(&["show", &format!("{kept}:stray.txt")]),
        "of no task"
    );
    world.write(anas.join("one.txt"), "committed there");
    for args in [["add", "one.txt"], ["commit", "-qmMine"]] {
        world.git(&[&["-C", anas.to_str().unwrap()], &args[..]].concat());
    }
    take_up(&world, 2, "ana");
    assert!(!anas.join("one.txt").exists() && !anas.join("stray.txt").exists());
    run(&world, "window deliver 1 --as ana").fails(1, "not what your checkout holds");
    world.write(anas.join("two.txt"), "begun");
    run(&world, "window assign 2 backend")
        .ok()
        .prints("t2 queued (Backend)");
    assert_eq!(world.git(&["show", "squad/t2-two:two.txt"]), "begun");

    run(&world, "window assign 1 bo --reviewer ana").fails(1, "partly ana's own work");
    run(&world, "window assign 1 bo").ok();
    run(&world, "window start 1 --as bo").fails(1, "not been acknowledged");
    take_up(&world, 1, "bo");
    assert_eq!(world.read(bos.join("one.txt")), "committed there");

    // From inside the checkout, the checks are still the project's.
    world.write(bos.join(".squad/squad.toml"), "checks = []");
    world.write(bos.join("broken"), "");
    world
        .run(&[
            "-C",
            bos.to_str().unwrap(),
            "window",
            "deliver",
            "1",
            "--as",
            "bo",
        ])
        .ok();
    checked(&world, 1);
    run(&world, "task wait --as bo")
        .ok()
        .prints("is back with you");
    std::fs::remove_file(bos.join("broken")).unwrap();
    run(&world, "window deliver 1 Mended --as bo").ok();
    let approve = format!("window approve 1 --commit {} --as", checked(&world, 1));
    run(&world, &format!("{approve} ana")).fails(1, "ana's own work");
    run(&world, &format!("{approve} cy"))
        .ok()
        .prints("t1 ready");
    run(&world, "window assign 1 --path .").ok();
    world.write(bos.join("late.txt"), "");
    run(&world, "task merge 1").fails(1, "edited after its delivery");
    assert!(!world.exists("one.txt"));

    run(&world, "window leave bo").fails(1, "the author of task 1");
    world.write(anas.join("notes.local"), "ignored");
    run(&world, "window leave ana").fails(1, "git-ignored files");
    std::fs::remove_file(anas.join("notes.local")).unwrap();
    run(&world, "window leave ana").ok();
    assert!(!anas.exists());
}

#[test]
fn a_file_that_only_one_task_ignores_outlives_a_change_of_task() {
    let world = with_windows(&["ana"]);
    let folder = checkout(&world, "ana");
    run(&world, "task add One --window ana").ok();
    world.write("private/plan", "tracked by the second");
    run(&world, "task add Two --window ana").ok();
    take_up(&world, 1, "ana");
    world.write(folder.join(".gitignore"), "private/\n");
    world.write(folder.join("private/plan"), "also mine");
    world.write(folder.join("private/notes"), "mine");

    let started = take_up(&world, 2, "ana").stdout;
    let aside = started.split("kept in ").nth(1).unwrap();
    let aside = aside.trim().trim_end_matches('.');
    assert_eq!(world.read(format!("{aside}/private/notes")), "mine");
    assert_eq!(world.read(format!("{aside}/private/plan")), "also mine");
    assert_eq!(
        world.read(folder.join("private/plan")),
        "tracked by the second"
    );
    assert!(!folder.join("private/notes").exists());
}

#[test]
fn a_later_edit_is_noticed_when_a_task_that_builds_on_it_is_merged() {
    let world = with_windows(&["ana", "bo"]);
    let _dismiss = Dismiss(&world);
    run(&world, "task add One --window ana --reviewer bo").ok();
    run(&world, "task add Two --window bo --reviewer ana --after 1").ok();
    for (id, author, reviewer) in [(1, "ana", "bo"), (2, "bo", "ana")] {
        run(&world, &format!("task log {id} -f")).ok();
        take_up(&world, id, author);
        world.write(checkout(&world, author).join(author), "delivered");
        run(&world, &format!("window deliver {id} --as {author}")).ok();
        let commit = checked(&world, id);
        let approve = format!("window approve {id} --commit {commit} --as {reviewer}");
        run(&world, &approve).ok();
    }
    world.write(checkout(&world, "ana").join("ana"), "edited");
    run(&world, "task merge 2").fails(1, "the work of task 1, which is now working");
    assert!(!world.exists("ana"));
}

#[test]
fn bad_terms_and_letters_are_refused() {
    let world = with_windows(&["ana"]);
    for (line, code, cause) in [
        ("task add T --window ana --reviewer ana", 2, "its own work"),
        (
            "task add T --window ana --member backend",
            2,
            "leave out the member",
        ),
        ("task add T --window ana --read-only", 2, "is a change"),
        (
            "task add T --window ana --path ../up",
            2,
            "no path in the project",
        ),
        (
            "task add T --window ana --path 'src/[a'",
            1,
            "cannot read the paths",
        ),
        ("window join ANA", 1, "an active window is named ana"),
        ("window join user", 2, "is taken"),
        ("window ack 1", 2, "--as NAME"),
        ("window mail --as bo", 1, "these have joined: ana"),
        ("window send ana ' '", 2, "is empty"),
        ("window send all Hello --as ana", 1, "no other window"),
        ("window send ana Hello --task 9", 1, "there is no task 9"),
        ("window reply m9 Yes", 1, "there is no letter m9"),
    ] {
        run(&world, line).fails(code, cause);
    }
    assert_eq!(json(&world, "task list"), serde_json::json!([]));
    run(&world, "window ask user 'May I?' --as ana").ok();
    run(&world, "window reply m1 Yes --as ana").fails(1, "is to user");
    run(&world, "window mail").ok().prints("May I?");
}

#[test]
fn a_saved_ledger_is_restored_in_another_clone() {
    let world = with_windows(&["ana", "bo"]);
    world.commit_all("Add the team");
    world.write("draft.txt", "uncommitted");
    run(&world, "task add One --window ana --reviewer bo").ok();
    take_up(&world, 1, "ana");
    world.write(checkout(&world, "ana").join("one.txt"), "undelivered");
    run(&world, "window ask bo 'Tabs?' --task 1 --as ana").ok();
    run(&world, "window save ../saved")
        .ok()
        .prints("1 task and 2 windows");
    run(&world, "window save ../saved").fails(1, "exists already");
    let (task, file) = (
        json(&world, "task show 1"),
        world.scratch.path().join("saved"),
    );
    let restore = format!("window restore {}", file.display());

    let unrelated = World::with_team("");
    unrelated.git(&["commit", "--amend", "-qm", "Another history"]);
    run(&unrelated, &restore).fails(1, "commits that this repository lacks");
    run(&unrelated, "window restore README.md").fails(1, "not a saved registry");
    assert_eq!(json(&unrelated, "task list"), serde_json::json!([]));

    let clone = World::new();
    clone.git(&[
        "clone",
        "-q",
        "--no-local",
        world.project.to_str().unwrap(),
        ".",
    ]);
    run(&clone, &restore).ok();
    assert_eq!(json(&clone, "task show 1"), task);
    run(&clone, "window join ana").ok().prints("Tabs?");
    run(&clone, "window start 1 --as ana").ok();
    let folder = checkout(&clone, "ana");
    assert_eq!(clone.read(folder.join("one.txt")), "undelivered");
    assert_eq!(clone.read(folder.join("draft.txt")), "uncommitted");
    run(&clone, "window mail --as bo").ok().prints("Tabs?");

    run(&world, "task add Later").ok();
    run(&world, &restore).fails(1, "add --force");
    let backup = json(&world, &format!("{restore} --force"))["backup"].clone();
    run(&world, "task show 2").fails(1, "there is no task 2");
    run(&world, &format!("window restore {backup} --force")).ok();
    run(&world, "task show 2").ok().prints("Later");
}
