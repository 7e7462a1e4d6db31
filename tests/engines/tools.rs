//! The tools that the vendors' programs are given, at their edges.

use serde_json::json;

use super::{add, call};
use crate::support::World;
use crate::support::pipeline::{approve, bash, done, step};

#[test]
fn each_tool_says_what_went_wrong_and_stays_in_the_checkout() {
    let mut world = World::with_team("");
    let outside = world.home.join("outside.txt");
    world.write(&outside, "needle\n");
    world.write("twice.txt", "\u{feff}one\r\ntwo\r\ntwo\r\n");
    let tester = world.read(".opencode/agents/tester.md");
    world.write(
        ".opencode/agents/tester.md",
        format!(
            "---\npermission:\n  bash: deny\n---\n{}",
            tester.rsplit("---").next().unwrap()
        ),
    );
    let edit = |old: &str, all: bool| {
        call(
            "edit",
            json!({"filePath": "twice.txt", "oldString": old, "newString": "2\n", "replaceAll": all}),
        )
    };
    let read = |path: &str| call("read", json!({"filePath": path}));
    let write = |path: &str| call("write", json!({"filePath": path, "content": "x"}));
    let traps = format!(
        "ln -s {0} out; ln -s {0}/none dangling; mkfifo pipe; echo needle | tee a.local > a.txt",
        world.home.display()
    );
    let cases = [
        (edit("three", false), "oldString is not in twice.txt"),
        (edit("two\n", false), "2 times"),
        (edit("two\n", true), "Edited"),
        (
            call(
                "read",
                json!({"filePath": "twice.txt", "offset": 2, "limit": 1}),
            ),
            "2\t2\n(more follows: read on with offset 3)",
        ),
        (read("missing"), "there is no file missing"),
        (bash(&traps), "(exit status: 0)"),
        (read("out/outside.txt"), "outside the checkout"),
        (read(outside.to_str().unwrap()), "outside the checkout"),
        (read("out/../x"), "without `..`"),
        (read("pipe"), "is not a file"),
        (write("out/new/file"), "outside the checkout"),
        (write("dangling"), "cannot follow"),
        (write("sub/.GIT/config"), "belongs to git"),
        (
            call("grep", json!({"pattern": "needle", "path": "out"})),
            "outside the checkout",
        ),
        (call("glob", json!({"pattern": "*.local"})), "(nothing)"),
        (
            call(
                "bash",
                json!({"command": "echo begun; sleep 600", "timeout": 5000}),
            ),
            "begun\n\n(ended after 5000 ms",
        ),
        (
            bash("rm out dangling pipe; seq 100000; exit 3"),
            "100000\n\n(exit status: 3)",
        ),
    ];
    let search = call("grep", json!({"pattern": "^needle"}));
    let mut turns: Vec<_> = cases.iter().map(|(turn, _)| turn.clone()).collect();
    turns.insert(6, search);
    turns.push(done("Tried them."));
    let model = world.start_model(json!([step("work", "Try", json!(turns)), approve("")]));
    add(&world, "Try", &["--engine", "claude"]);
    add(
        &world,
        "No shell",
        &["--engine", "claude", "--member", "tester"],
    );

    world.run(&["task", "run"]).fails(1, "1 of 2");

    let mut results = model
        .requests_about("Squad step: work\nTask: Try")
        .pop()
        .unwrap()
        .results;
    assert_eq!(results.remove(6).trim(), "a.txt:1:needle");
    assert_eq!(results.len(), cases.len());
    for (result, (turn, expected)) in results.iter().zip(cases) {
        assert!(
            result.contains(expected) && result.len() < 31_000,
            "{turn}: {result}"
        );
    }
    assert_eq!(
        world.git(&["show", "squad/t1-try:twice.txt"]),
        "\u{feff}one\r\n2\r\n2"
    );
    let offered = model.requests_about("Task: No shell").remove(0).tools;
    assert!(offered.contains(&"edit".into()) && !offered.contains(&"bash".into()));
}
