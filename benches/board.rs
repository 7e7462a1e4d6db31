//! A board of tasks, each worked, committed, checked and reviewed, from a cold start.

use std::sync::Mutex;
use std::time::Duration;

use serde_json::{Value, json};

use crate::measure::{medians, report, report_memory, time, with_peak_memory};
use crate::raw;
use crate::support::pipeline::{CHECK, approve, policy, work};
use crate::support::{Model, Version, World};

const TASKS: usize = 24;
const JOBS: usize = 4;

/// Three model calls a task: an edit, a report and a verdict.
fn board(version: Version, seconds_a_call: f64) -> (World, Model) {
    let mut world = World::with_team(&policy(""));
    world.use_opencode(version);
    world.commit_all("Add the team");
    let mut rules = [work("Task (\\d+)", "echo done > {{1}}.txt"), approve("")];
    for turn in rules
        .iter_mut()
        .flat_map(|rule| rule["turns"].as_array_mut().unwrap())
    {
        turn["delay"] = json!(seconds_a_call);
    }
    let model = world.start_model(Value::from(rules));
    // No side pays for making OpenCode's database.
    raw::prompt(
        &world.start_opencode(),
        version,
        &world.home,
        "build",
        "Hello",
    );
    (world, model)
}

fn ours(version: Version, seconds_a_call: f64, jobs: usize) -> (Duration, u64) {
    let (world, model) = board(version, seconds_a_call);
    let measured = with_peak_memory(|| {
        (0..TASKS).for_each(|number| world.add_task(&format!("Task {number}")));
        world
            .run(&["task", "run", "--jobs", &jobs.to_string()])
            .ok();
    });
    assert_eq!(model.requests_about("Squad step").len(), TASKS * 3);
    measured
}

/// A fresh worktree for each task and one `opencode run` for each step. Version 2's share its service.
fn a_process_per_step(version: Version) -> (Duration, u64) {
    let (world, model) = board(version, 0.0);
    let queue = Mutex::new(0..TASKS);
    let next = || {
        let mut queue = queue.lock().unwrap();
        let number = queue.next()?;
        let folder = world.home.join(format!("task-{number}"));
        world.git(&[
            "worktree",
            "add",
            "--quiet",
            "-b",
            &format!("task-{number}"),
            folder.to_str().unwrap(),
        ]);
        Some((number, folder))
    };
    let worker = || {
        while let Some((number, folder)) = next() {
            let run = |program: &str, args: &[&str], prompt: &str| {
                world.write(folder.with_extension("prompt"), prompt);
                let mut command = world.command(program);
                command.args(args).current_dir(&folder).env("PWD", &folder);
                command.stdin(std::fs::File::open(folder.with_extension("prompt")).unwrap());
                time(command);
            };
            let step = |step| {
                run(
                    "opencode",
                    &["run", "--title", step],
                    &format!("Squad step: {step}\nTask: Task {number}"),
                );
            };
            step("work");
            run(
                "sh",
                &[
                    "-c",
                    &format!("git add {number}.txt && git commit -qm Work && {CHECK}"),
                ],
                "",
            );
            step("review");
        }
    };
    let measured = with_peak_memory(|| {
        if version == Version::V2 {
            world.start_service();
        }
        std::thread::scope(|scope| (0..JOBS).for_each(|_| _ = scope.spawn(worker)));
    });
    assert_eq!(model.requests_about("Squad step").len(), TASKS * 3);
    measured
}

/// Only the prompts, to one server and in one folder: no checkout, commit, check or sandbox.
fn raw_http(version: Version) -> (Duration, u64) {
    let (mut world, model) = board(version, 0.0);
    world.set_env("OPENCODE_CONFIG_CONTENT", r#"{"snapshot": false}"#);
    let queue = Mutex::new(0..TASKS);
    let next = || queue.lock().unwrap().next();
    let measured = with_peak_memory(|| {
        let server = world.start_opencode();
        let worker = || {
            while let Some(number) = next() {
                for step in ["work", "review"] {
                    let text = format!("Squad step: {step}\nTask: Task {number}");
                    raw::prompt(&server, version, &world.project, "build", &text);
                }
            }
        };
        std::thread::scope(|scope| (0..JOBS).for_each(|_| _ = scope.spawn(worker)));
    });
    assert_eq!(model.requests_about("Squad step").len(), TASKS * 3);
    measured
}

pub fn beside_others(version: Version) {
    let case = format!("24 tasks, 4 jobs, instant model, OpenCode {version:?}");
    let [our_time, limit] = medians(3, [&|| ours(version, 0.0, JOBS).0, &|| raw_http(version).0]);
    report(&case, our_time, "raw HTTP", limit);
    let (theirs, peer) = (
        a_process_per_step(version),
        "a worktree and `opencode run` per step",
    );
    report(&case, our_time, peer, theirs.0);
    // Version 2's service is no descendant of this process, so the gauge would miss it.
    if version == Version::V1 {
        report_memory(
            "Its peak memory",
            ours(version, 0.0, JOBS).1,
            peer,
            theirs.1,
        );
    }
}

/// Both sides mostly wait for the model, so they run at the same time.
pub fn with_a_slow_model() {
    let (four, one) = std::thread::scope(|scope| {
        let one = scope.spawn(|| ours(Version::V2, 5.0, 1));
        (ours(Version::V2, 5.0, JOBS), one.join().unwrap())
    });
    report("24 tasks, 4 jobs, 5 s a model call", four.0, "1 job", one.0);
}
