//! Rows of our own in OpenCode's real schema, for the times and accidents that cannot be waited for.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::history::{HOUR, History, answer};
use crate::support::{Version, World, sized};

/// 2026-03-01, 00:00 UTC.
const MARCH: i64 = 1_772_323_200_000;

#[test]
fn the_database_is_summed_once_and_followed_as_it_changes() {
    let mut world = World::with_team("");
    world.use_opencode(Version::V1);
    let _model = world.start_model(json!([]));
    let empty = world.run(&["usage"]).ok().prints("No model calls");
    empty.prints("Cost per merged task: too little data");
    let history = History::of(&world);

    rows_are_grouped_and_cut_at_any_moment(&mut world, &history);
    a_spreadsheet_gets_text_and_no_false_zero(&world);
    a_fork_counts_what_its_original_no_longer_has(&world, &history);
    the_cache_is_private_and_only_ever_costs_time(&world);
    // A database that has lain still is not opened again, until it is written to.
    for file in [history.path.clone(), history.path.with_extension("db-wal")] {
        let aged = world
            .command("touch")
            .args(["-t", "202601010000"])
            .arg(file)
            .status();
        assert!(aged.unwrap().success());
    }
    let still = world.usage(&[]);
    assert_eq!(still["problems"].as_array().unwrap().len(), 1);
    assert_eq!(world.usage(&[]), still);
    let later = world.usage_by("conversation", &["--since", "2026-03-02"]);
    assert_eq!(later[0], "fork 1 8888 $0.12");
    history
        .connection
        .execute_batch("DELETE FROM session")
        .unwrap();
    assert_eq!(world.usage(&[])["total"]["calls"], 0);

    history
        .connection
        .execute_batch("ALTER TABLE message RENAME data TO body")
        .unwrap();
    world
        .run(&["usage"])
        .ok()
        .warns("`message` has no column `data`");
}

fn rows_are_grouped_and_cut_at_any_moment(world: &mut World, history: &History) {
    history.session("main", "=HYPERLINK(\"x\");@SUM(1)\n\u{1b}[2J, too", MARCH);
    history.session_in(&world.project, "helper", "Help", Some("main"), MARCH + 1);
    history.session_in(&world.home, "elsewhere", "Another project", None, MARCH);
    history.session("free", "-Free", MARCH + 30 * HOUR);
    history.message("main", MARCH + 1, json!({"role": "user"}));
    history.message("main", MARCH + 2 * HOUR, answer("squad", "strong", 16));
    history.message("main", MARCH + 20 * HOUR, answer("squad", "strong", 32));
    history.message("main", MARCH + 21 * HOUR, answer("squad", "strong", 0));
    history.message("helper", MARCH + 25 * HOUR, answer("backend", "fast", 64));
    history.message("elsewhere", MARCH + HOUR, answer("squad", "strong", 1000));
    history.message("free", MARCH + 31 * HOUR, answer("build", "unpriced", 1));

    let tokens = json!({"fresh": 11_300, "cached": 113_000, "cacheWrite": 0, "output": 1130, "reasoning": 113, "total": 125_543});
    let total = &world.usage(&[])["total"];
    assert_eq!((&total["tokens"], &total["cost"]), (&tokens, &json!(1.75)));
    assert_eq!(
        world.usage_by("day", &[]),
        [
            "2026-03-01 2 53328 $0.75",
            "2026-03-02 2 72215 $1.00 + unpriced"
        ]
    );
    assert_eq!(
        world.usage_by("conversation", &[]),
        ["free 1 1111 unpriced", "main 3 124432 $1.75"]
    );
    assert_eq!(
        world.usage_by("member,model", &[]),
        [
            "Backend mock/fast 1 71104 $1.00",
            "build mock/unpriced 1 1111 unpriced",
            "squad mock/strong 2 53328 $0.75"
        ]
    );
    let since = ["--since", "2026-03-01 12:00"];
    assert_eq!(
        world.usage_by("engine", &since),
        ["opencode 3 107767 $1.50 + unpriced"]
    );
    assert_eq!(
        world.usage_by("task", &[]),
        ["null 4 125543 $1.75 + unpriced"]
    );
    world.run(&["usage"]).ok().prints(
        "DAY         CALLS   FRESH   CACHED  CACHE_WRITE  OUTPUT  REASONING  COST\n\
         2026-03-01      2   4,800   48,000            0     480         48  $0.75\n",
    );

    world.set_env("TZ", "<+0530>-5:30");
    assert_eq!(
        world.usage_by("day", &[]),
        [
            "2026-03-01 1 17776 $0.25",
            "2026-03-02 3 107767 $1.50 + unpriced"
        ]
    );
    world.set_env("TZ", "UTC");
    world
        .run(&["usage", "--by", "week"])
        .fails(2, "day, member, model");
    world.run(&["usage", "--csv", "--json"]).fails(2, "--json");
}

fn a_spreadsheet_gets_text_and_no_false_zero(world: &World) {
    let csv = world.run(&["usage", "--by", "Conversation", "--csv"]).ok();
    assert_eq!(
        csv.stdout,
        "conversation,calls,fresh,cached,cache_write,output,reasoning,cost,unpriced_calls,unmeasured_calls,title\n\
         main,3,11200,112000,0,1120,112,1.75,0,0,\"'=HYPERLINK(\"\"x\"\");'@SUM(1) [2J, too\"\n\
         free,1,100,1000,0,10,1,,1,0,'-Free\n"
    );
}

fn a_fork_counts_what_its_original_no_longer_has(world: &World, history: &History) {
    let run = |sql| history.connection.execute_batch(sql).unwrap();
    run("DELETE FROM session WHERE id IN ('helper', 'free')");
    for (fork, hour) in [("fork", 40), ("other", 50)] {
        history.session(fork, "A fork", MARCH + hour * HOUR);
        history.message(fork, MARCH + 1, json!({"role": "user"}));
        history.message(fork, MARCH + 2 * HOUR, answer("squad", "strong", 16));
        history.message(
            fork,
            MARCH + (hour + 1) * HOUR,
            answer("squad", "strong", 8),
        );
    }
    let calls = || {
        let rows = world.usage_by("conversation", &[]).into_iter();
        rows.map(|row| row.rsplitn(3, ' ').last().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(calls(), ["fork 1", "main 2", "other 1"]);
    run("DELETE FROM session WHERE id = 'main'");
    assert_eq!(calls(), ["fork 2", "other 1"]);

    // A version that keeps no events finishes a message without touching its session.
    run("DELETE FROM event_sequence");
    assert_eq!(calls(), ["fork 2", "other 1"]);
    run("UPDATE message SET data = '{\"role\":\"assistant\",\"tok', time_updated = 1
         WHERE session_id = 'other' AND time_created > (SELECT time_created FROM session WHERE id = 'other')");
    assert_eq!(
        world.usage_by("conversation", &[])[1],
        "other 1 null unmeasured"
    );
    world.run(&["usage"]).ok().warns("other of `message`");
}

fn the_cache_is_private_and_only_ever_costs_time(world: &World) {
    let (right, folder) = (world.usage(&[]), world.home.join(".squad-oc/usage"));
    let cache = folder
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path()
        .join("opencode");
    assert_eq!(cache.metadata().unwrap().permissions().mode() & 0o077, 0);
    let mut bytes = std::fs::read(&cache).unwrap();
    let last_cost = bytes.len() - 10;
    bytes[last_cost] ^= 0x40;
    for damaged in [&bytes[..], &bytes[..3]] {
        world.write(&cache, damaged);
        let report = world.run(&["usage", "--json"]).ok();
        assert_eq!(report.warns("it is damaged").json()["rows"], right["rows"]);
        assert_eq!(world.usage(&[]), right);
    }
    std::fs::remove_dir_all(&folder).unwrap();
    world.write(&folder, "in the way");
    let report = world
        .run(&["usage", "--json"])
        .ok()
        .warns("cannot create")
        .json();
    assert_eq!(report["rows"], right["rows"]);
    std::fs::remove_file(&folder).unwrap();
}

#[test]
fn soak_totals_equal_a_plain_query_after_any_changes() {
    totals_equal_a_plain_query(Version::V1, ["session", "message"]);
    totals_equal_a_plain_query(Version::V2, ["session_v2", "session_message"]);
}

fn totals_equal_a_plain_query(version: Version, [sessions, messages]: [&str; 2]) {
    let mut world = World::with_team("");
    world.use_opencode(version);
    let _model = world.start_model(json!([]));
    let history = History::of(&world);
    history.fill(2000);
    let (mut random, now) = (
        fastrand::Rng::with_seed(7),
        jiff::Timestamp::now().as_millisecond(),
    );
    for round in 0..sized(8, 300) {
        let sql = &format!(
            "SELECT id FROM {sessions} ORDER BY id LIMIT 1 OFFSET ? % (SELECT count(*) FROM {sessions})"
        );
        let session: String = history
            .connection
            .query_row(sql, [random.u16(..)], |row| row.get(0))
            .unwrap();
        let at = now - 300_000 + i64::from(round);
        match random.u8(..4) {
            0 => {
                history
                    .connection
                    .execute(&format!("DELETE FROM {sessions} WHERE id = ?"), [session])
                    .unwrap();
                history.session(&format!("new{round}"), "New", at);
            }
            _ => history.message(&session, at, answer("lead", "fast", random.u64(1..50))),
        }
        // A moment within a conversation, so that a cached sum lies on both sides of it.
        let sql = &format!(
            "SELECT time_created FROM {messages} ORDER BY id LIMIT 1 OFFSET ? % (SELECT count(*) FROM {messages})"
        );
        let since: i64 = history
            .connection
            .query_row(sql, [random.u16(..)], |row| row.get(0))
            .unwrap();
        let sql = &format!(
            "SELECT count(*), sum(data ->> '$.tokens.cache.read'), sum(data ->> 'cost') FROM {messages}
             WHERE data ->> 'cost' AND time_created >= ?"
        );
        let plain = |row: &rusqlite::Row| <(i64, i64, f64)>::try_from(row);
        let expected = history.connection.query_row(sql, [since], plain).unwrap();

        let since = jiff::Timestamp::from_millisecond(since)
            .unwrap()
            .to_string();
        let total = &world.usage(&["--since", &since])["total"];
        let found = json!([total["calls"], total["tokens"]["cached"], total["cost"]]);
        assert_eq!(found, json!(expected), "round {round}");
    }
}
