//! `brief`, the `notify` command and `watch --detach`.

use serde_json::{Value, json};

use super::{add_a_file, has, order, pass, published};
use crate::support::github::{COLLEAGUE, GitHub, MAINTAINER, OUTSIDER};
use crate::support::pipeline::{approve, step};
use crate::support::{World, free_port, wait_until};

/// When the stand-in's clock starts.
const LONG_AGO: &str = "2026-01-01";

fn brief(world: &World) -> Value {
    world
        .run(&["brief", "--json", "--since", LONG_AGO])
        .ok()
        .json()
}

fn column(list: &Value, key: &str) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .map(|row| row[key].clone())
        .collect()
}

fn sorted(brief: &Value) -> [Value; 3] {
    ["needsYou", "ready", "merged"].map(|key| column(&brief[key], "issue"))
}

fn notify(world: &World, command: &str) {
    world
        .run(&["config", "set", "--user", "notify", command])
        .ok();
}

fn events(world: &World) -> Vec<Value> {
    let lines = world.read(world.home.join("events"));
    lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn open_pull(github: &GitHub, branch: &str, body: &str) -> u64 {
    let mut hub = github.hub();
    hub.repository.git(&["branch", branch, "main"]);
    hub.repository.push(branch, "Work", &[(branch, "text")]);
    hub.open_pull(COLLEAGUE, branch, branch, body).unwrap()
}

#[test]
fn the_morning_after_is_told_here_elsewhere_and_offline() {
    let (mut world, github) = published("");
    let question = json!({"text": "Up or $(touch seized)?\u{1b}[2J", "options": ["up", "even"], "recommended": "even"});
    let _model = world.start_model(json!([
        step(
            "work",
            "Round",
            json!([{"report": {"status": "question", "question": question}}])
        ),
        add_a_file(),
        approve(""),
    ]));
    let [asks, ready, landed] =
        ["Round refunds", "Ready one", "Landed one"].map(|title| order(&github, title));
    let free = github
        .hub()
        .open_issue(OUTSIDER, "Nobody has this", "", &[]);
    notify(&world, "cat >> ~/events");
    let started = world.run(&[
        "-C",
        ".squad",
        "watch",
        "--execute",
        "--once",
        "--detach",
        "--notify-level",
        "none",
        "--json",
    ]);
    assert_eq!(started.ok().json()["running"], true);
    wait_until("the pass has ended", || {
        world.run(&["watch", "--health", "--json"]).json()["running"] == false
    });
    let told = |event: &str, issue: u64| {
        events(&world)
            .into_iter()
            .find(|told| told["event"] == event && told["issue"] == issue)
    };
    wait_until("every event is told", || {
        told("needs-you", asks)
            .and(told("ready", ready))
            .and(told("ready", landed))
            .is_some()
    });
    let need = told("needs-you", asks).unwrap();
    has(need["text"].as_str().unwrap(), "Up or $(touch seized)?");
    assert!(need["project"] == json!(world.project) && !world.exists("seized"));

    // No watcher sees this merge.
    let [pull, merged] = [ready, landed].map(|issue| github.hub().pull_for(issue).number);
    github
        .hub()
        .merge(MAINTAINER, merged, "squash", "Land it")
        .unwrap();
    let writes = github.hub().writes().len();
    let text = world.run(&["brief", "--since", LONG_AGO]).ok().stdout;
    assert!(
        text.starts_with("Needs you\n  #1 Round refunds (Backend, $0.00")
            && !text.contains('\u{1b}')
    );
    has(
        &text,
        "    - even\n    recommended: even\n    -> answer it: gh issue comment 1 --body 'ANSWER'\n",
    );
    has(
        &text,
        &format!("-> review and merge it: gh pr view {pull} --web"),
    );
    let here = brief(&world);
    assert_eq!(
        sorted(&here),
        [json!([asks]), json!([ready]), json!([landed])]
    );
    // Seven calls of the balanced model, at $0.00321 each.
    assert_eq!(
        (here["cost"]["usd"].as_f64().unwrap() * 1e5).round(),
        7.0 * 321.0
    );
    assert_eq!(
        (&here["next"]["number"], &here["ralph"]["present"]),
        (&json!(free), &json!(true))
    );
    assert_eq!(github.hub().writes().len(), writes);

    another_clone_sees_the_same(&github, &here, asks, ready);
    offline_only_the_ledger_is_read(&mut world, &github, [asks, ready, landed]);
}

fn another_clone_sees_the_same(github: &GitHub, here: &Value, asks: u64, ready: u64) {
    let mut clone = World::new();
    clone.git(&["clone", "--quiet", &github.remote(), "."]);
    clone.add_team("");
    github.sign_in(&mut clone, COLLEAGUE);
    let status = github.hub().items[&asks].comments[0].body.clone();
    github.hub().comment(
        OUTSIDER,
        ready,
        &status
            .replace(&hex::encode(r#""issue":1"#), &hex::encode(r#""issue":2"#))
            .replace(
                &hex::encode(r#""updated":"2"#),
                &hex::encode(r#""updated":"3"#),
            ),
    );
    let elsewhere = brief(&clone);
    assert_eq!(
        (sorted(&elsewhere), &elsewhere["cost"]),
        (sorted(here), &here["cost"])
    );
}

fn offline_only_the_ledger_is_read(world: &mut World, github: &GitHub, issues: [u64; 3]) {
    let [asks, ready, landed] = issues;
    github.hub().close(MAINTAINER, asks);
    assert_eq!(brief(world)["needsYou"], json!([]));
    world.set_env(
        "GITHUB_API_URL",
        format!("http://127.0.0.1:{}", free_port()),
    );
    let offline = brief(world);
    assert_eq!(
        sorted(&offline),
        [json!([asks]), json!([ready, landed]), json!([])]
    );
    assert_eq!(
        (&offline["prs"]["ok"], &offline["prs"]["items"]),
        (&json!(false), &json!([]))
    );
    assert_eq!(
        world.run(&["brief", "--json", "--since", "0s"]).ok().json()["cost"]["tasks"],
        0
    );
}

#[test]
fn a_history_line_that_looks_like_a_state_is_no_event() {
    let (mut world, github) = published("");
    let _model = world.start_model(json!([add_a_file(), approve("")]));
    let roster = world.read(".squad/team.md");
    world.write(
        ".squad/team.md",
        roster.replace("| Backend |", "| merged |"),
    );
    github
        .hub()
        .open_issue(MAINTAINER, "Work", "", &["squad:merged"]);
    notify(&world, "cat >> ~/events");
    pass(&world, &[]).ok().warns("#1 merged: Did as asked.");
    assert_eq!(
        column(&json!(events(&world)), "event"),
        json!(["started", "ready"])
    );
}

#[test]
fn the_board_has_the_go_tools_keys_and_every_page() {
    let (world, github) = published("");
    for number in 1..=120 {
        github
            .hub()
            .open_issue(OUTSIDER, &format!("Ticket {number}"), "", &[]);
    }
    let open = open_pull(&github, "open", "Closes #1");
    let mut merged: Vec<_> = (1..=6)
        .map(|number| open_pull(&github, &format!("done{number}"), ""))
        .collect();
    for number in merged.iter().rev() {
        github
            .hub()
            .merge(MAINTAINER, *number, "squash", "Land it")
            .unwrap();
    }
    assert_eq!(
        column(&brief(&world)["lastDone"]["prs"], "number"),
        json!(merged)
    );
    let brief = world.run(&["brief", "--json"]).ok().json();
    merged.pop();
    assert_eq!(column(&brief["lastDone"]["prs"], "number"), json!(merged));
    assert_eq!(
        brief["prs"],
        json!({"ok": true, "items": [{"number": open, "title": "open", "author": COLLEAGUE, "linkedIssue": [1]}]})
    );
    assert_eq!(
        brief["next"],
        json!({"source": "github", "id": "#2", "number": 2, "title": "Ticket 2", "createdAt": "2026-01-01T00:00:02Z"})
    );
    assert_eq!(brief["tickets"]["items"].as_array().unwrap().len(), 120);
    world
        .run(&["brief"])
        .ok()
        .prints("  #10 Ticket 10\n  and 110 more\n");
}

#[test]
fn a_team_without_a_repository_still_has_a_brief() {
    let world = World::new();
    world.run(&["brief"]).fails(1, "squad-oc init");
    world.run(&["init", "--preset", "default"]).ok();
    let review = "# Login\r\nAuthor: nobody\r\n## review\r\n- **Verdict:** Reject\r\n* **Author**: Backend\r\nFix owner: @backend\r\n";
    let utf16: Vec<u8> = format!("\u{feff}{review}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    world.write(".squad/comms/login.md", utf16);
    world.write(
        ".squad/comms/cart-design-review.md",
        "## Review\nVerdict: reject\n## Review\nVerdict: approve\n",
    );
    world.write(".squad/ralph-status.json", r#"{"lastSummary": "issues=3", "lastError": "bad key", "lastPoll": "0001-01-01T00:00:00Z"}"#);
    world.write(".squad/ralph-stop", "");
    let brief = brief(&world);
    let need =
        ["file", "author", "fixOwner", "sameOwner"].map(|key| column(&brief["needsYou"], key));
    assert_eq!(
        json!(need),
        json!([["login.md"], ["Backend"], ["@backend"], [true]])
    );
    assert_eq!(
        brief["inProgress"]["designReviews"],
        json!(["cart-design-review.md"])
    );
    assert_eq!(
        (
            &brief["ralph"]["stop"],
            &brief["team"]["theme"],
            &brief["next"]
        ),
        (&json!(true), &json!("none"), &Value::Null)
    );
    assert_eq!(
        brief["ceremonies"],
        json!({"path": ".squad/ceremonies.md", "present": true})
    );
    world
        .run(&["brief"])
        .ok()
        .prints("Needs you\n  Ralph has stopped: bad key")
        .prints("Tickets\n  unavailable\n");
    world.run(&["brief", "--since", "soon"]).fails(2, "12h");
    world
        .run(&["brief", "--since", "9000-01-01"])
        .fails(2, "still to come");
}

#[test]
fn a_notify_command_hears_of_a_failed_start_and_cannot_hold_ralph_up() {
    let (mut world, _github) = published("");
    world
        .run(&["config", "set", "notify", "true"])
        .fails(2, "may not set");
    notify(
        &world,
        r#"["sh", "-c", "cat >> ~/events; echo no signal >&2; exit 3"]"#,
    );
    world.run(&["watch"]).ok();
    assert!(
        !world.home.join("events").exists(),
        "a preview tells nobody"
    );
    pass(&world, &[])
        .ok()
        .warns("your `notify` command failed")
        .warns("no signal");
    notify(&world, "cat >> ~/events; exec sleep 600");
    world.env.remove("GH_TOKEN");
    world
        .run(&["watch", "--execute", "--detach"])
        .fails(1, "there is no GitHub token");
    assert_eq!(
        column(&json!(events(&world)), "event"),
        json!(["warning", "error"])
    );
}
