//! The user's own sessions, from the logs that the real Claude Code and Codex write.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Outcome, World};

fn start(world: &World, folder: &Path, program: &str, args: &[&str]) -> Vec<Value> {
    let output = world
        .command(program)
        .args(args)
        .current_dir(folder)
        .output();
    let said = Outcome::from(output.unwrap()).ok().stdout;
    said.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// A folder whose name begins like the project's, as its folder of logs then does.
fn neighbour(world: &World) -> std::path::PathBuf {
    let folder = world.project.with_file_name("project-old");
    std::fs::create_dir(&folder).unwrap();
    folder
}

fn logs(folder: &Path) -> Vec<std::path::PathBuf> {
    let found = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter();
    let found = found.map(|entry| entry.unwrap().into_path());
    found
        .filter(|path| path.extension() == Some("jsonl".as_ref()))
        .collect()
}

fn run_a_task_on(world: &World, engine: &str) {
    let flags = [
        "--read-only",
        "--member",
        "backend",
        "--run",
        "--engine",
        engine,
    ];
    world
        .run(&[&["task", "add", "Look"][..], &flags].concat())
        .ok();
}

#[test]
fn claude_codes_calls_count_once_through_subagents_resumes_forks_and_tasks() {
    let mut world = World::with_team("");
    let helper = json!({"description": "Look", "prompt": "Look around", "subagent_type": "general-purpose", "run_in_background": false});
    let model = world.start_model(json!([
        {"user": "^Delegate", "turns": [{"text": "Asking.", "tools": [{"name": "Agent", "args": helper}]}]},
    ]));
    let claude = |folder: &Path, args: &[&str]| {
        let flags = [
            "--print",
            "--output-format=json",
            "--model=sonnet",
            "--permission-mode=dontAsk",
        ];
        start(&world, folder, "claude", &[&flags, args].concat()).remove(0)
    };
    let first = claude(&world.project, &["Delegate it"]);
    let id = first["session_id"].as_str().unwrap();
    assert_eq!(model.requests().len(), 3);
    let near = |ours: &Value, theirs: &Value| {
        let gap = ours.as_f64().unwrap() - theirs.as_f64().unwrap();
        assert!(gap.abs() < 1e-8, "{ours} is not {theirs}");
    };
    near(&world.usage(&[])["total"]["cost"], &first["total_cost_usd"]);

    claude(&world.project, &["--resume", id, "Go on"]);
    let fork = claude(
        &world.project,
        &["--resume", id, "--fork-session", "Try another way"],
    );
    claude(&neighbour(&world), &["Elsewhere"]);
    // The original is now the newer file, as when it goes on after the fork.
    let folder = world.home.join(".claude/projects");
    let is_original = |log: &std::path::PathBuf| log.ends_with(format!("{id}.jsonl"));
    let original = logs(&folder).into_iter().find(is_original).unwrap();
    world.write(&original, world.read(&original));
    let total = &world.usage(&[])["total"];
    near(&total["cost"], &fork["total_cost_usd"]);
    let tokens = json!({"fresh": 4000, "cached": 1000, "cacheWrite": 0, "output": 250, "reasoning": 0, "total": 5250});
    assert_eq!(total["tokens"], tokens);
    let calls = |by| {
        let rows = world.usage_by(by, &[]).into_iter();
        rows.map(|row| row.split(" $").next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert!(calls("conversation").contains(&format!("{id} 4 4200")));

    run_a_task_on(&world, "claude");
    let members = [
        "Backend 1 1050",
        "claude 4 4200",
        "claude's subagent 1 1050",
    ];
    assert_eq!(
        (calls("member"), model.requests().len()),
        (members.map(String::from).into(), 7)
    );

    // Older versions did not mark a fork's copies or log a cost, and any may be killed in mid-line.
    for log in logs(&folder) {
        let text = world
            .read(&log)
            .replace("requestSessionId", "other")
            .replace("cost-state", "other");
        world.write(&log, text + "{\"message\":{\"usage\":{");
    }
    assert_eq!(world.usage_by("task", &[])[1], "null 5 5250 unpriced");
    assert_eq!(world.usage(&[])["problems"], json!([]));

    // Neither a line that stays torn nor another engine's records hide anything.
    let torn = world.read(&original).lines().count();
    world.write(&original, world.read(&original) + "\n{\"type\":\"us\n");
    world.write(
        world.home.join(".local/share/opencode/opencode.db"),
        "text ".repeat(100),
    );
    std::fs::remove_dir_all(world.home.join(".codex")).unwrap();
    world.write(world.home.join(".codex"), "no folder");
    for _ in 0..2 {
        let said = world
            .run(&["usage", "--json"])
            .ok()
            .warns("2 damaged lines");
        let said = said.warns(&format!("{id}.jsonl, first at line {torn};"));
        let said = said
            .warns("opencode.db: file is not a database")
            .warns(".codex/sessions");
        assert_eq!(said.json()["total"]["calls"], 6);
    }
}

#[test]
fn codexs_calls_count_once_through_resumes_forks_and_tasks() {
    let mut world = World::with_team("");
    let usage = json!({"input": 1000, "cached": 200, "output": 50, "reasoning": 20});
    let look =
        json!({"tools": [{"name": "exec_command", "args": {"cmd": "true"}}], "usage": usage});
    let model = world.start_model(json!([
        {"user": "^Twice", "turns": [look, {"text": "Seen.", "usage": usage}]},
        {"turns": [{"text": "Done.", "usage": usage}]},
    ]));
    let codex = |folder: &Path, args: &[&str]| {
        let flags = ["exec", "--json", "--skip-git-repo-check", "--model=own"];
        let events = start(&world, folder, "codex", &[&flags, args].concat());
        events[0]["thread_id"].as_str().unwrap().to_owned()
    };
    let first = codex(&world.project, &["Twice"]);
    assert_eq!(world.usage_by("model", &[]), ["codex/own 2 2100 unpriced"]);
    codex(&world.project, &["resume", &first, "Go on"]);
    let fork = codex(&world.project, &["fork", &first, "Try another way"]);
    let twin = codex(
        &world.project.join(".squad"),
        &["The same counts as the first call"],
    );
    codex(&neighbour(&world), &["Elsewhere"]);

    let tokens = json!({"fresh": 4000, "cached": 1000, "cacheWrite": 0, "output": 150, "reasoning": 100, "total": 5250});
    let total = &world.usage(&[])["total"];
    assert_eq!((&total["tokens"], &total["cost"]), (&tokens, &Value::Null));
    let rows = [(&first, 3), (&fork, 1), (&twin, 1)];
    let rows = rows.map(|(id, calls)| format!("{id} {calls} {} unpriced", calls * 1050));
    assert_eq!(world.usage_by("conversation", &[]), rows);

    run_a_task_on(&world, "codex");
    let members = ["Backend 1 1050 unpriced", "codex 5 5250 unpriced"];
    assert_eq!(
        (world.usage_by("member", &[]), model.requests().len()),
        (members.map(String::from).into(), 7)
    );

    // Older versions kept only a running count, said it twice, and copied a fork's history.
    let logs = logs(&world.home.join(".codex/sessions"));
    let older = |log| {
        let text = world.read(log).replace("history_base", "other");
        let lines = text
            .lines()
            .filter(|line| !line.contains("token_usage_record"));
        let times = |line: &str| 1 + usize::from(line.contains("token_count"));
        lines
            .map(|line| format!("{line}\n").repeat(times(line)))
            .collect::<String>()
    };
    let (original, forked) = (older(&logs[0]), older(&logs[1]));
    let (head, rest) = forked.split_once('\n').unwrap();
    world.write(&logs[1], format!("{head}\n{original}{rest}"));
    std::fs::remove_file(&logs[0]).unwrap();
    let archive = world.home.join(".codex/archived_sessions");
    let archived = archive.join(logs[0].file_name().unwrap());
    let compressed = zstd::encode_all(original.as_bytes(), 3).unwrap();
    world.write(archived.with_extension("jsonl.zst"), &compressed);
    assert_eq!(world.usage_by("member", &[]), members);
    assert_eq!(world.usage(&[])["problems"], json!([]));

    let conversations = world.usage_by("conversation", &[]);
    world.write(&logs[2], &world.read(&logs[2])[1..]);
    world.write(archive.join("cut.jsonl.zst"), &compressed[..40]);
    for _ in 0..2 {
        let said = world.run(&["usage"]).ok().warns("cut.jsonl.zst");
        said.warns(&format!("{twin}.jsonl, first at line 1;"));
    }
    assert_eq!(world.usage_by("conversation", &[]), conversations);
}
