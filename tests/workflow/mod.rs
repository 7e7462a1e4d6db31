//! `workflow`: files and command steps here, and the other parts beside it.

mod checkpoints;
mod tasks;

use serde_json::{Value, json};

use crate::support::{Outcome, World, is_running, signal, wait_until};

fn define(world: &World, steps: Value) {
    let workflow = json!({"variables": {"who": "world"}, "steps": steps});
    world.write(".squad/workflows/mine.json", format!("{workflow:#}"));
}

fn run(world: &World, flags: &[&str]) -> Outcome {
    world.run(&[&["workflow", "run", "mine"], flags].concat())
}

#[test]
fn a_file_as_saved_runs_and_its_values_stay_data() {
    let world = World::with_team("");
    let text = r#"// Greets someone.
{
  "variables": { "who": { "description": "whom to greet" }, "times": 2 },
  "steps": [
    { "id": "greet", "command": "printf 'Hi %s' {{who}}" }, /* no newline */
    { "command": "printf '%s' \"{{greet}} x{{times}}\" > line" },
    { "command": ["tee", "piped"], "input": "{{greet}}", "notes": "greeting" },
  ],
}"#;
    world.write(
        "ops/greet.jsonc",
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
    );
    let who = "$(touch ran) `touch ran`'\"; touch ran # {{times}} *";
    let args = ["-C", "ops", "workflow", "run", "greet.jsonc"];
    let start = |flags: &[&str]| world.run(&[&args, flags].concat());
    start(&[]).fails(2, "`who` (whom to greet) has no value");
    start(&["--var", "who="]).fails(2, "has no value");
    start(&["--var", "whom=x"]).fails(2, "it has times, who");
    let before = world.files();
    start(&["--dry-run"])
        .ok()
        .prints("1. greet (command)\n     printf 'Hi %s' {{who}}\n")
        .warns("--var who=VALUE");
    assert_eq!(world.files(), before);

    let report = start(&["--json", "--var", &format!("who={who}")])
        .ok()
        .json();
    assert_eq!(world.read("line"), format!("Hi {who} x2"));
    assert_eq!(world.read("piped"), format!("Hi {who}"));
    assert!(!world.exists("ran") && report["health"]["total_issues"].as_u64() > Some(0));
    let notes = report["steps"][2]["notes"].as_str().unwrap();
    start(&["--var", "who=else"])
        .ok()
        .prints("Hi else\n")
        .prints("Finished greet: 3 steps");
    assert_eq!(world.read(notes), format!("Hi {who}\n"));

    define(
        &world,
        json!([{"id": "a", "command": "echo --output=ran"}, {"command": ["git", "log", "{{a}}"]}]),
    );
    run(&world, &[]).fails(1, "would be taken for an option");
    define(
        &world,
        json!([{"id": "a", "command": "seq 100000"}, {"command": "cat", "input": "{{a}}"}]),
    );
    run(&world, &[])
        .fails(1, "`a` printed over 256 KiB")
        .prints("\n100000\n");
    assert!(!world.exists("ran"));
}

#[test]
fn a_mistake_is_named_before_any_step_runs() {
    let world = World::with_team("");
    let mistakes = [
        (json!({"comand": "true"}), "unknown field `comand`"),
        (json!({"command": "true", "merge": "yes"}), "on line 12"),
        (
            json!({"command": "true", "prompt": "Hi"}),
            "step 2\n  caused by: it must have exactly one",
        ),
        (
            json!({"command": "true", "member": "lead"}),
            "`member` is for a prompt or task",
        ),
        (json!({"command": []}), "a list of strings"),
        (json!({"command": "echo 'open"}), "correct the command"),
        (
            json!({"command": "sh -c \"echo {{first}}\""}),
            "{{first}} would be run as code",
        ),
        (
            json!({"prompt": "{{frist}}"}),
            "{{frist}} is neither a variable nor an earlier step",
        ),
        (json!({"id": "who", "prompt": "Hi"}), "has that name"),
        (
            json!({"task": "Do", "member": "nobody"}),
            "no member called `nobody`",
        ),
        (
            json!({"task": "Do", "checks": ["{{first}}"]}),
            "would be run as code",
        ),
        (
            json!({"prompt": "Hi", "notes": "../team"}),
            "must be a topic",
        ),
    ];
    for (step, cause) in mistakes {
        define(
            &world,
            json!([{"id": "first", "command": "touch ran"}, step]),
        );
        run(&world, &[])
            .fails(1, cause)
            .warns(".squad/workflows/mine.json");
    }
    assert!(!world.exists("ran"));
    for (text, cause) in [
        ("", "an object with `steps`"),
        (r#"{"version": 2, "steps": []}"#, "version 2"),
    ] {
        world.write(".squad/workflows/mine.json", text);
        run(&world, &["--dry-run"]).fails(1, cause);
    }
    let list = world.run(&["workflow", "list", "--json"]).ok().json();
    let rows = list.as_array().unwrap().iter();
    let rows: Vec<_> = rows
        .map(|row| (row["name"].as_str().unwrap(), row["error"].is_null()))
        .collect();
    assert_eq!(
        rows,
        [
            ("design-review", true),
            ("feature", true),
            ("mine", false),
            ("retro", true)
        ]
    );
    world.run(&["workflow", "run"]).fails(2, "workflow list");
    world
        .run(&["workflow", "run", "nope"])
        .fails(2, "design-review, feature, mine, retro");
}

#[test]
fn resume_repeats_no_finished_step() {
    let world = World::with_team("");
    world.write("precious", "");
    let steps = |second: &str| {
        json!([
            {"id": "one", "command": "echo one >> log; echo {{who}}"},
            {"command": second},
            {"command": "echo $$ > pid.tmp; mv pid.tmp pid; test -e go || exec sleep 600; echo three >> log"},
            {"command": "rm precious; echo {{one}} >> log"},
            {"command": "echo five >> log; ln -s nowhere link"},
        ])
    };
    define(&world, steps("exit 3"));
    run(&world, &["--resume"]).fails(1, "no unfinished run");
    run(&world, &["--var", "who=me"])
        .fails(1, "stopped at step 2")
        .warns("exit status: 3")
        .warns("--resume");
    world.run(&["workflow", "list"]).ok().prints("1 of 5 done");
    run(&world, &["--resume", "--var", "who=you"])
        .fails(2, "step 1 (one) has finished with another `who`");
    define(&world, json!([{"command": "echo other >> log"}]));
    run(&world, &["--resume"]).fails(1, "step 1 has been changed");

    define(&world, steps("echo two >> log"));
    let child = world.spawn(&["workflow", "run", "--resume"]);
    wait_until("the third step runs", || world.exists("pid"));
    run(&world, &["--resume"]).fails(1, "running already");
    signal(child.id(), "INT");
    let stopped = Outcome::of(child).fails(1, "interrupted").warns("--resume");
    assert!(!stopped.stderr.contains("same command"), "{stopped}");
    let pid = world.read("pid").trim().parse().unwrap();
    wait_until("the command has ended", || !is_running(pid));

    world.write("go", "");
    run(&world, &["--resume"])
        .fails(1, "destructive: rm precious")
        .warns("--yes");
    assert!(world.exists("precious"));
    run(&world, &["--resume", "--yes"]).fails(1, "the link link is broken");
    world.write("nowhere", "");
    run(&world, &["--resume"]).ok().prints("Finished mine");
    assert_eq!(world.read("log"), "one\ntwo\nthree\nme\nfive\n");
    run(&world, &["--resume"]).fails(1, "no unfinished run");
}

#[test]
fn a_terminal_is_asked_for_the_workflow_its_variables_and_a_yes() {
    let world = World::with_team("");
    let workflow = json!({"description": "Tidy up", "variables": {"file": null}, "steps": [{"command": ["rm", "{{file}}"]}]});
    world.write(".squad/workflows/mine.json", workflow.to_string());
    let tmux = world.start_tmux(
        120,
        40,
        "squad-oc workflow run; echo again; squad-oc workflow run --resume",
    );
    let dialogue = [
        (r"3\. mine +Tidy up[^?]*\?", "3"),
        ("file:", "README.md"),
        (r"destructive: rm ‹README.md›\nGo ahead", "n"),
        (r"you said no(?s).*again.*Go ahead", "y"),
    ];
    for (question, answer) in dialogue {
        tmux.shows(question);
        assert!(world.exists("README.md"));
        tmux.press(&[answer, "Enter"]);
    }
    tmux.shows("exit 0");
    assert!(!world.exists("README.md"));
}
