//! `monitor` and its panes, in real tmux.

use serde_json::{Value, json};

use crate::support::pipeline::{approve, bash, done, policy, step, work};
use crate::support::{Tmux, World, is_running, signal, wait_until};

/// Would set the terminal's title, clear the screen and turn the text red.
const ESCAPES: &str = "\u{1b}]2;seized\u{7}\u{1b}[2J\u{9b}31m";

/// Runs `command`, then waits for the file `gate` before it reports.
fn gated(world: &World, task: &str, command: &str) -> Value {
    let mut report = done("Did as asked.");
    report["wait_for"] = json!(world.home.join("gate"));
    step("work", task, json!([bash(command), report]))
}

/// Ends the background runner, however the test ends.
struct StopAll<'w>(&'w World);

impl Drop for StopAll<'_> {
    fn drop(&mut self) {
        self.0.run(&["task", "stop", "--all"]);
    }
}

fn select(tmux: &Tmux, id: u32) {
    let rows = regex::Regex::new(r"(?m)^ \S t([0-9]+) ").unwrap();
    let screen = tmux.screen();
    let place = rows
        .captures_iter(&screen)
        .position(|row| row[1] == id.to_string());
    tmux.press(&[vec!["Home"], vec!["Down"; place.unwrap()]].concat());
    tmux.shows(&format!("─ t{id} "));
}

#[test]
fn tasks_are_followed_and_steered_with_keys_and_get_panes() {
    let mut world = World::with_team(&policy("jobs = 4"));
    world.write(
        world.home.join(".squad-oc/settings.toml"),
        "panes.close_seconds = 3",
    );
    let rules = rules(&world);
    let model = world.start_model(rules);
    let tmux = world.start_tmux(80, 24, "squad-oc monitor");
    tmux.shows("There are no tasks yet");
    let _stop = StopAll(&world);
    for title in [
        "Round refunds to the cent",
        &format!("Document 割り勘{ESCAPES}"),
        "Cache the exchange rates",
        "Translate the receipts",
    ] {
        world.add_task(title);
    }
    tmux.shows("4 queued");
    world.run(&["task", "run", "--detach"]).ok();
    tmux.shows("1 for you  2 running  1 ready");
    tmux.shows(r"t3 +working +Backend +balanced +\d+:\d\d +\$0\.0\d+ +Cache.*\n +└ .*cache.txt");

    let wide = world.start_tmux(160, 40, "squad-oc monitor --panes");
    each_running_task_has_a_pane(&wide);

    let opener = r#"panes = { command = ["sh", "-c", "{command} >> ~/pane"], close_seconds = 0 }"#;
    let pid = wide
        .run(&["display-message", "-p", "-t", "%1", "#{pane_pid}"])
        .trim()
        .parse()
        .unwrap();
    wide.run(&["kill-pane", "-t", "%1"]);
    world.write(world.home.join(".squad-oc/settings.toml"), opener);
    wait_until("the closed pane has let go", || !is_running(pid));
    let log = std::fs::File::create(world.home.join("lines")).unwrap();
    let mut piped = world
        .squad(&["monitor", "--json", "--panes"])
        .stdout(log)
        .spawn()
        .unwrap();
    let pane = || std::fs::read_to_string(world.home.join("pane")).unwrap_or_default();
    wait_until("the user's own command has opened it again", || {
        pane().contains("is working")
    });

    a_question_is_answered(&world, &tmux);
    a_diff_is_read_and_merged(&world, &tmux);
    a_task_is_stopped_and_discarded(&world, &tmux);
    world.write(world.home.join("gate"), "");
    tmux.shows("t4 +ready");
    wait_until("the panes have closed", || wide.panes().len() == 1);
    assert!(!model.requests_about("Answer: to even, always").is_empty());

    assert!(piped.wait().unwrap().success());
    wait_until("that pane has seen the end", || {
        pane().contains("This pane closes")
    });
    let last: Value =
        serde_json::from_str(world.read(world.home.join("lines")).lines().last().unwrap()).unwrap();
    assert_eq!(
        (&last["id"], &last["state"], &last["model"]),
        (&json!(4), &json!("ready"), &json!("mock/balanced"))
    );
    let plain = world
        .run(&["monitor"])
        .ok()
        .prints("t2   merged    Backend")
        .stdout;
    assert!(
        plain.lines().count() == 4 && !plain.contains(['\u{1b}', '\u{9b}', '\u{7}']),
        "{plain}"
    );

    select(&tmux, 3);
    tmux.press(&["r", "y"]);
    tmux.shows("t3 +ready");

    assert_ne!(tmux.ask("#{pane_title}"), "seized");
    tmux.press(&["q"]);
    tmux.shows("exit 0");
    assert_eq!(tmux.ask("#{alternate_on} #{cursor_flag}"), "0 1");
}

fn rules(world: &World) -> Value {
    let question = json!({"text": format!("Round half up or to even?{ESCAPES}"), "options": ["half up", "to even"], "recommended": "to even"});
    json!([
        work(
            "Round refunds.*Answer: to even, always",
            "echo even > rounding.txt"
        ),
        step(
            "work",
            "Round refunds",
            json!([{"report": {"status": "question", "question": question}}])
        ),
        work(
            "Document",
            r"printf 'Split\ta bill\033]2;seized\007\n' >> README.md; seq 100 > numbers.txt"
        ),
        gated(world, "Cache", "echo cached > cache.txt"),
        gated(world, "Translate", "echo bonjour > fr.txt"),
        approve(""),
    ])
}

fn each_running_task_has_a_pane(wide: &Tmux) {
    wait_until("each running task has a pane", || {
        let screens: Vec<_> = wide
            .panes()
            .iter()
            .skip(1)
            .map(|pane| wide.screen_of(pane))
            .collect();
        let has = |title, activity| {
            screens
                .iter()
                .any(|screen| screen.starts_with(title) && screen.contains(activity))
        };
        has("t3 Cache", "cache.txt") && has("t4 Translate", "fr.txt")
    });
    assert_eq!(
        (
            wide.panes().len(),
            wide.ask("#{pane_active} #{pane_width}").as_str()
        ),
        (3, "1 80")
    );
}

fn a_question_is_answered(world: &World, tmux: &Tmux) {
    select(tmux, 1);
    tmux.shows(
        r"\? Round half up or to even\?.*\n +• half up\n +• to even\n +Recommended: to even",
    );
    tmux.press(&["m"]);
    tmux.shows("task 1 is not ready, but needs-you");
    tmux.press(&["a", "Tab", "Tab"]);
    // The line break must not send it, nor the letters after it act as keys.
    tmux.run(&["set-buffer", ",\nalwaysx"]);
    tmux.run(&["paste-buffer", "-p", "-t", "%0"]);
    tmux.press(&["BSpace"]);
    tmux.shows("Answer t1: to even, always█");
    tmux.press(&["Enter"]);
    tmux.shows("t1 +ready");
    world.expect_task("Round refunds to the cent", "ready", 1, "");
}

fn a_diff_is_read_and_merged(world: &World, tmux: &Tmux) {
    select(tmux, 2);
    tmux.press(&["Enter"]);
    tmux.shows("(?s)─ t2 ready .*Lead approved");
    tmux.press(&["d"]);
    tmux.shows(r"(?s)\(2 files\).*README.md.*\+Split    a bill\]2;seized");
    tmux.press(&["End"]);
    tmux.shows(r"\+100\n");
    tmux.press(&["m"]);
    tmux.shows("Merge t2");
    tmux.press(&["n", "q"]);
    tmux.shows("enter details");
    assert!(!world.exists("numbers.txt"));
    tmux.press(&["m", "y"]);
    tmux.shows("Merged t2: 2 files");
    assert!(world.read("README.md").contains("Split\ta bill") && world.exists("numbers.txt"));
}

fn a_task_is_stopped_and_discarded(world: &World, tmux: &Tmux) {
    select(tmux, 3);
    tmux.press(&["s", "y"]);
    tmux.shows("t3 +stopped");
    tmux.press(&["x", "y"]);
    tmux.shows("t3 +discarded");
    assert_eq!(world.task("Cache the exchange rates")["state"], "discarded");
}

#[test]
fn ten_thousand_tasks_fit_any_size_and_only_those_on_show_are_read() {
    let world = World::with_team("");
    world.add_task("Sample");
    let ledger = rusqlite::Connection::open(world.project.join(".git/squad-oc/ledger.db")).unwrap();
    let copies = "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
        INSERT INTO tasks (id, state, cleaned, facts) SELECT i, state, 0, json_set(facts, '$.id', i, '$.title', 'Copy ' || i) FROM n, tasks WHERE id = 1;
        UPDATE tasks SET facts = 'unreadable' WHERE id BETWEEN 100 AND 9900";
    ledger.execute_batch(copies).unwrap();
    let tmux = world.start_tmux(80, 24, "sh -c 'echo $$ > ../pid; exec squad-oc monitor'");
    tmux.shows("10000 queued");
    tmux.press(&["End"]);
    tmux.shows("(?s)t10000 +queued.*10000/10000");
    for (columns, lines) in [("2", "2"), ("9", "5"), ("40", "10")] {
        tmux.run(&["resize-window", "-x", columns, "-y", lines]);
        tmux.press(&["Enter", "q", "Up"]);
    }
    tmux.shows("(?s)ID +STATE +MEMBER +TITLE.*q quit");
    signal(world.read("../pid").trim().parse().unwrap(), "TERM");
    tmux.shows("exit 0");
    assert_eq!(tmux.ask("#{alternate_on} #{cursor_flag}"), "0 1");
}

#[test]
fn panes_need_tmux_or_a_command_of_the_users_own() {
    let world = World::with_team("");
    world.run(&["monitor", "--panes"]).fails(1, "panes.command");
    world
        .run(&["config", "set", "panes.command", "xterm"])
        .fails(2, "may not set");
}
