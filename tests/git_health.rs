//! `git-health`, on real repositories.

use serde_json::{Value, json};

use crate::support::World;
use crate::support::branches::{add_branches, lines};

/// A branch from main, with a commit for each file.
fn branch(world: &World, name: &str, commits: &[(&str, &str)]) {
    world.git(&["switch", "--quiet", "--create", name, "main"]);
    commits
        .iter()
        .for_each(|(path, text)| commit(world, path, text));
    world.git(&["switch", "--quiet", "main"]);
}

fn commit(world: &World, path: &str, text: &str) {
    world.write(path, text);
    world.commit_all(&format!("Change {path}"));
}

fn squash(world: &World, name: &str) {
    world.git(&["merge", "--quiet", "--squash", name]);
    world.commit_all(&format!("Squash {name}"));
}

fn health(world: &World, flags: &[&str]) -> Value {
    world
        .run(&[&["git-health", "--json"], flags].concat())
        .ok()
        .json()
}

fn column(rows: &Value, keys: [&str; 2]) -> Vec<String> {
    let row = |row: &Value| {
        keys.map(|key| row[key].to_string().replace('"', ""))
            .join(" ")
    };
    rows.as_array().unwrap().iter().map(row).collect()
}

#[test]
fn branches_are_told_apart_however_they_were_merged() {
    let text = lines(&[]);
    let mut world = World::with_repository(&["a", "b", "c", "d", "e"].map(|name| (name, &*text)));
    branch(&world, "plain", &[("plain", "1")]);
    branch(
        &world,
        "overwritten",
        &[("a", &lines(&[(5, "x")])), ("a2", "2")],
    );
    branch(
        &world,
        "beside",
        &[("b", &lines(&[(25, "x")])), ("b2", "2")],
    );
    branch(
        &world,
        "rebased",
        &[
            ("c", &lines(&[(15, "x")])),
            ("c", &lines(&[(15, "x"), (25, "y")])),
        ],
    );
    branch(&world, "continued", &[("more", "1")]);
    branch(&world, "lookalike", &[("d", &lines(&[(3, "line 3\nnew")]))]);
    branch(&world, "rival", &[("e", &lines(&[(3, "mine")]))]);
    branch(&world, "undone", &[("e", "x"), ("e", &text)]);
    for (name, days) in [("old", 31), ("recent", 29)] {
        let then = jiff::Timestamp::now().as_second() - days * 86_400;
        world.set_env("GIT_COMMITTER_DATE", format!("{then} +0000"));
        branch(&world, name, &[(name, "1")]);
    }
    world.env.remove("GIT_COMMITTER_DATE");

    commit(&world, "b", &lines(&[(1, "two\nlines")]));
    commit(&world, "c", &lines(&[(1, "main")]));
    commit(&world, "d", &lines(&[(20, "line 20\nnew")]));
    commit(&world, "e", &lines(&[(3, "theirs")]));
    world.git(&["merge", "--quiet", "--no-edit", "plain"]);
    ["overwritten", "beside", "continued"]
        .iter()
        .for_each(|name| squash(&world, name));
    commit(&world, "a", &lines(&[(5, "again")]));
    world.git(&["cherry-pick", "main..rebased"]);
    world.git(&["switch", "--quiet", "continued"]);
    commit(&world, "more", "2");
    world.git(&["switch", "--quiet", "--create", "just-begun", "main"]);
    // It only goes back to what main once had.
    branch(&world, "revert", &[("a", &lines(&[(5, "x")]))]);
    world.git(&["switch", "--quiet", "just-begun"]);

    let found = health(&world, &["--check", "branches"]);
    let branches = &found["branches"];
    let merged = [
        "beside squashed",
        "overwritten squashed",
        "plain merged",
        "rebased rebased",
    ];
    assert_eq!(column(&branches["merged"], ["name", "how"]), merged);
    assert_eq!(
        column(&branches["undecided"], ["name", "days"]),
        ["lookalike 0"]
    );
    assert_eq!(column(&branches["stale"], ["name", "days"]), ["old 31"]);
    assert_eq!(
        (&found["total_issues"], found.get("changes")),
        (&json!(6), None)
    );
    world
        .run(&["git-health"])
        .ok()
        .prints("Branches merged into main\n  beside (squashed)\n")
        .prints("\n6 issues\n");
}

#[cfg(unix)]
#[test]
fn links_and_unsaved_work_are_found_and_nothing_is_changed() {
    World::new().run(&["git-health"]).fails(1, "git init");
    let empty = World::new();
    empty.git(&["init", "--quiet"]);
    empty.run(&["git-health"]).ok().prints("0 issues");
    empty
        .run(&["git-health", "--check", "tags"])
        .fails(2, "symlinks, branches, changes");

    let mut world =
        World::with_repository(&[("src/a", "1"), ("b", "1"), (".gitignore", "*.local\n")]);
    for (link, target) in [
        ("good", "b"),
        ("src/lost", "nowhere"),
        ("loop", "loop"),
        ("x.local", "nowhere"),
    ] {
        std::os::unix::fs::symlink(target, world.project.join(link)).unwrap();
    }
    // With equal times, only their parents tell which of two commits came first.
    world.set_env(
        "GIT_COMMITTER_DATE",
        format!("{} +0000", jiff::Timestamp::now().as_second()),
    );
    world.commit_all("Add links");
    assert_eq!(health(&world, &["--check", "changes"])["total_issues"], 0);
    world.git(&["init", "--quiet", "--bare", "../origin"]);
    world.git(&["remote", "add", "origin", "../origin"]);
    branch(&world, "pushed", &[("p", "1")]);
    branch(&world, "landed", &[("l", "1")]);
    squash(&world, "landed");
    world.git(&["push", "--quiet", "origin", "main", "pushed"]);
    // As after a squash on the remote, which has been fetched but not pulled.
    world.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    branch(&world, "private", &[("q", "1"), ("q", "2")]);
    world.write("b", "stashed");
    world.git(&["stash", "--quiet"]);
    world.write("b", "staged");
    world.git(&["add", "b"]);
    world.write("src/a", "edited");
    world.write("new dir/é", "1");
    // Saved again as it was, which makes `git status` rewrite the index.
    world.write(".gitignore", "*.local\n");

    let everything = || {
        let files = walkdir::WalkDir::new(&world.project)
            .sort_by_file_name()
            .into_iter()
            .map(Result::unwrap);
        let state = |file: walkdir::DirEntry| (std::fs::read(file.path()).ok(), file.into_path());
        files.map(state).collect::<Vec<_>>()
    };
    let before = everything();
    let found = health(&world, &["-C", "src"]);
    assert!(before == everything());
    assert_eq!(
        column(&found["symlinks"], ["path", "target"]),
        ["loop loop", "src/lost nowhere"]
    );
    let changes = &found["changes"];
    assert_eq!(
        column(&changes["uncommitted"], ["path", "state"]),
        ["b staged", "src/a modified", "new dir/é untracked"]
    );
    assert_eq!(
        column(&changes["unpushed"], ["branch", "commits"]),
        ["private 2"]
    );
    assert_eq!(
        column(&found["branches"]["merged"], ["name", "how"]),
        ["landed squashed"]
    );
    assert_eq!(found["total_issues"], 8);
}

#[test]
fn a_thousand_branches_start_no_process_each() {
    let mut world = World::with_repository(&[("README.md", "A project\n")]);
    add_branches(&world, 1000);
    let log = world.home.join("git.log");
    world.set_env("GIT_TRACE", &log);
    let merged = column(&health(&world, &[])["branches"]["merged"], ["name", "how"]);
    let mut squashed: Vec<_> = (0..1000)
        .step_by(2)
        .map(|at| format!("b{at} squashed"))
        .collect();
    squashed.sort();
    assert_eq!(merged, squashed);
    assert!((1..20).contains(&world.read(log).lines().count()));
}
