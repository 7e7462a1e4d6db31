//! Taking finished work into the user's files, and clearing up afterwards.

use serde_json::json;

use crate::support::World;
use crate::support::pipeline::{approve, bash, step, work};

const POEM: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine\n";

fn index(world: &World) -> Vec<u8> {
    std::fs::read(world.project.join(".git/index")).unwrap()
}

fn project(policy: &str) -> World {
    let world = World::with_repository(&[
        ("poem.txt", POEM),
        ("docs.md", "Docs\n"),
        (".gitignore", "*.local\n"),
    ]);
    world.add_team(policy);
    world
}

#[test]
fn three_workers_merge_into_a_dirty_tree_and_the_users_work_is_intact() {
    let mut world = project("checks = [\"grep -q three poem.txt\"]");
    world.write("poem.txt", POEM.replace("one", "staged"));
    world.git(&["add", "poem.txt"]);
    world.write(
        "poem.txt",
        POEM.replace("one", "staged").replace("five", "unstaged"),
    );
    world.write("new.txt", "untracked\n");
    let lesson = json!({"report": {"status": "done", "summary": "Done.", "learned": ["Poems have nine lines."]}});
    let _model = world.start_model(json!([
        work("Fix the bug", "sed -i s/nine/fixed/ poem.txt"),
        step(
            "work",
            "Add tests",
            json!([bash("cp new.txt test.txt"), lesson])
        ),
        work("Update the docs", "echo More >> docs.md"),
        approve(""),
    ]));
    for title in ["Fix the bug", "Add tests", "Update the docs"] {
        world.add_task(title);
    }
    world
        .run(&["task", "merge", "1"])
        .fails(1, "not ready, but queued");
    world.run(&["task", "run", "--jobs", "3"]).ok();
    world.write("later.txt", "typed meanwhile\n");
    let (files, staged) = (world.files(), index(&world));

    world.run(&["task", "merge", "2"]).ok().prints("test.txt");
    assert!(
        world
            .files()
            .keys()
            .any(|path| path.starts_with(".squad/log/"))
    );
    world.run(&["task", "merge", "2", "--undo"]).ok();
    assert_eq!(world.files(), files);

    for id in ["2", "3"] {
        world.run(&["task", "merge", id]).ok();
    }
    assert_eq!(index(&world), staged);
    world.run(&["task", "merge", "1", "--commit"]).ok();

    assert_eq!(
        world.git(&["log", "-1", "--format=%s", "--name-only"]),
        "Fix the bug\n\npoem.txt"
    );
    let fixed = POEM.replace("nine", "fixed");
    assert_eq!(world.git(&["show", "HEAD:poem.txt"]), fixed.trim());
    assert_eq!(
        world.git(&["show", ":poem.txt"]),
        fixed.replace("one", "staged").trim()
    );
    assert_eq!(
        world.read("poem.txt"),
        fixed.replace("one", "staged").replace("five", "unstaged")
    );
    assert_eq!(
        ["docs.md", "test.txt", "later.txt"].map(|path| world.read(path)),
        ["Docs\nMore\n", "untracked\n", "typed meanwhile\n"]
    );
    world
        .run(&["task", "merge", "3"])
        .fails(1, "merged already");
    world
        .run(&["task", "merge", "1", "--undo"])
        .fails(1, "git revert");

    // A week on, the next run clears them away.
    let ledger = rusqlite::Connection::open(world.project.join(".git/squad-oc/ledger.db")).unwrap();
    let aged = "UPDATE tasks SET facts = json_set(facts, '$.updated', '2020-01-01T00:00:00Z') WHERE id < 3; DELETE FROM notes WHERE key = 'tasks/pruned'";
    ledger.execute_batch(aged).unwrap();
    world.run(&["task", "run", "3"]).ok();
    assert_eq!(
        world.git(&["branch", "--list", "squad/*"]),
        "squad/t3-update-the-docs"
    );
}

#[test]
fn a_merge_that_would_hurt_says_where_and_loses_nothing() {
    let mut world = project("checks = [\"! { test -e a && test -e b; }\"]\nlimits.rounds = 1");
    let _model = world.start_model(json!([
        work("Clash", "sed -i s/two/theirs/ poem.txt"),
        work("Breaks together", "touch a"),
        work("Overwrites", "echo > .gitignore; echo theirs > keys.local"),
        work("Fails", "touch a b c"),
        approve(""),
    ]));
    for title in ["Clash", "Breaks together", "Overwrites", "Fails"] {
        world.add_task(title);
    }
    world
        .run(&["task", "run", "--jobs", "1"])
        .fails(1, "1 of 4");
    world.write("poem.txt", POEM.replace("two", "mine"));
    world.write("b", "");
    world.write("keys.local", "mine\n");
    let files = world.files();

    world
        .run(&["task", "merge", "1", "--commit"])
        .fails(1, "apart from your changes to poem.txt");
    world
        .run(&["task", "merge", "2"])
        .fails(1, "passes alone, but together with your files");
    world
        .run(&["task", "merge", "3"])
        .fails(1, "overwrite keys.local");
    world.run(&["task", "merge", "4"]).fails(1, "--force");
    assert_eq!(world.files(), files);

    world
        .run(&["task", "merge", "1"])
        .fails(1, "conflicts with your changes in poem.txt");
    assert!(world.read("poem.txt").contains("mine\n=======\ntheirs\n"));
    world.run(&["task", "merge", "1", "--undo"]).ok();
    assert_eq!(world.files(), files);
    world.run(&["task", "merge", "4", "--force"]).ok();
    assert!(world.exists("c"));

    let opened = std::path::PathBuf::from(world.run(&["task", "open", "1"]).ok().stdout.trim());
    assert!(world.read(opened.join("poem.txt")).contains("theirs"));
    world.write(opened.join("tried.txt"), "my notes");
    world.run(&["task", "discard", "1", "2", "3"]).ok();
    world.run(&["task", "retry", "2"]).ok();
    world.expect_task("Breaks together", "ready", 1, "");

    let branches = || {
        world.git(&[
            "branch",
            "--list",
            "squad/*",
            "--format=%(refname:lstrip=3)",
        ])
    };
    world
        .run(&["task", "clean", "--dry-run"])
        .ok()
        .prints("would be removed");
    assert_eq!(branches().lines().count(), 4);
    world.run(&["task", "clean"]).ok().prints("has your edits");
    assert_eq!(branches(), "t1-clash\nt2-breaks-together");
    world.run(&["task", "retry", "3"]).fails(1, "cleaned away");

    std::fs::remove_file(opened.join("tried.txt")).unwrap();
    world.run(&["task", "clean"]).ok();
    assert!(!opened.exists());
    assert_eq!(
        world
            .run(&["task", "list", "--json"])
            .ok()
            .json()
            .as_array()
            .unwrap()
            .len(),
        1
    );
    assert_eq!(
        world
            .run(&["task", "list", "--all", "--json"])
            .ok()
            .json()
            .as_array()
            .unwrap()
            .len(),
        4
    );
}

#[test]
fn a_chain_or_a_commit_takes_nothing_that_the_user_did_not_ask_for() {
    let mut world =
        project("checks = [\"test ! -e needs-helper || test -e helper\"]\nlimits.rounds = 1");
    world.write(".gitignore", "data/\n");
    world.write(".gitattributes", "*.lock -diff\n");
    world.commit_all("Add the team");
    let _model = world.start_model(json!([
        work("Link (\\d)", "touch link{{1}}"),
        work("Folder", "touch data"),
        work("Helper", "touch needs-helper"),
        work(
            "Hidden",
            &format!("echo npm_{} > deps.lock", "a1".repeat(18))
        ),
        approve(""),
    ]));
    world.write("docs.md", "Mine\n");
    world.add_task("Link 1");
    world.git(&["stash", "--quiet"]);
    for (title, after) in [("Link 2", "1"), ("Link 3", "2")] {
        world
            .run(&[
                "task", "add", title, "--member", "backend", "--after", after,
            ])
            .ok();
    }
    world.git(&["stash", "pop", "--quiet"]);
    world.write("helper", "untracked");
    for title in ["Folder", "Helper", "Hidden"] {
        world.add_task(title);
    }
    world
        .run(&["task", "run", "--jobs", "1"])
        .fails(1, "1 of 6");
    world.expect_task("Hidden", "needs-you", 1, "was added to deps.lock");

    world.write("data/db", "rows");
    world
        .run(&["task", "merge", "4"])
        .fails(1, "overwrite data/db");
    world
        .run(&["task", "merge", "5", "--commit"])
        .fails(1, "without your uncommitted files");

    world.run(&["task", "merge", "1"]).ok();
    world.run(&["task", "discard", "2"]).ok();
    world
        .run(&["task", "merge", "3"])
        .fails(1, "task 2, which is now discarded");
    world.run(&["task", "retry", "2"]).ok();
    world
        .run(&["task", "merge", "3"])
        .ok()
        .prints("Merged t2, t3");
    assert_eq!(
        ["docs.md", "data/db", "link1", "link2", "link3"].map(|path| world.read(path)),
        ["Mine\n", "rows", "", "", ""]
    );

    let opened = world.run(&["task", "open", "3"]).ok().stdout;
    world.write(format!("{}/data/tried", opened.trim()), "");
    world.run(&["task", "clean"]).ok().prints("ignored files");
}
