use proptest::prelude::*;

use crate::recall::{recall, team_with};
use crate::support::cases;

/// Newest first: `topic0` is from 2020-12-28.
fn old_entries(count: usize) -> String {
    let padding = "Some words of reasoning. ".repeat(8);
    let entry = |n| format!("### {}-12-28 — topic{n}\n\n{padding}\n\n", 2020 - n);
    (0..count).map(entry).collect()
}

#[test]
fn old_entries_move_and_stay_searchable_while_recent_ones_and_rules_stay() {
    let today = jiff::ZonedDateTime::now().date();
    let recent: String = (0..12)
        .map(|n| format!("### {today} — fresh{n}\nx\n\n"))
        .collect();
    let rule = "### 1999-01-01: User directive\nNo force-push\n";
    let retired = format!("### {today} — retired\n**Status:** Superseded\n\n");
    let old = old_entries(30);
    let world = team_with(&[(
        "decisions.md",
        &format!("# D\n\n{recent}{retired}{old}{rule}"),
    )]);

    let before = world.files();
    world
        .run(&["nap", "--dry-run"])
        .ok()
        .prints("nap: archived=true trimmed=0 dry=true");
    world.run(&["nap", "--dryrun"]).fails(2, "--dry-run");
    assert_eq!(world.files(), before);

    assert_eq!(world.run(&["nap", "--json"]).ok().json()["archived"], 31);
    assert!(
        world
            .read(".squad/decisions.md")
            .ends_with(&format!("{recent}{rule}"))
    );
    assert!(
        world
            .read(".squad/decisions-archive.md")
            .contains(old.trim_end())
    );
    let paths = recall(&world, "topic29 retired", "path");
    assert_eq!(paths, ["decisions.md", "decisions-archive.md"]);

    let after = world.files();
    world.run(&["nap"]).ok().prints("archived=false");
    assert_eq!(world.files(), after);
}

#[test]
fn a_team_that_has_been_idle_keeps_its_newest_ten() {
    let world = team_with(&[("decisions.md", &old_entries(30))]);
    world.run(&["nap"]).ok();
    assert!(
        world
            .read(".squad/decisions.md")
            .ends_with(&old_entries(10))
    );
}

#[test]
fn the_inbox_is_folded_in_whatever_its_headings() {
    let inbox = [
        (
            "decisions/inbox/a.md",
            "# Decision: Otter\n**Date:** 2026-01-01\n## Context\nc\n## Free part\nf",
        ),
        (
            "decisions/inbox/b.md",
            "### 2026-01-02: Otter two\r\n**By:** Ada\r\n",
        ),
        ("decisions/inbox/c.md", "# Plain otter\nText\n"),
        ("decisions/inbox/d-otter.md", "No heading\n"),
        ("decisions/inbox/e.md", "# Broken\n```\nopen\n"),
    ];
    let world = team_with(&inbox);
    world.write(".squad/decisions.md", "# D\n\n### Undated otter\nx\n");
    world
        .run(&["nap"])
        .ok()
        .prints("folded in: 4")
        .warns("e.md stays in the inbox");
    assert_eq!(recall(&world, "otter", "path"), ["decisions.md"; 5]);
    assert!(
        !world.exists(".squad/decisions/inbox/a.md") && world.exists(".squad/decisions/inbox/e.md")
    );

    // As if the program had died before it removed the files.
    let folded = world.files();
    for (path, text) in inbox {
        world.write(format!(".squad/{path}"), text);
    }
    world.run(&["nap"]).ok();
    assert_eq!(world.files(), folded);
}

#[test]
fn an_archive_that_cannot_be_written_leaves_everything_as_it_was() {
    let world = team_with(&[
        ("decisions.md", &old_entries(30)),
        ("decisions/inbox/a.md", "# New\nx\n"),
        ("decisions-archive.md/in-the-way", ""),
    ]);
    let before = world.files();
    world.run(&["nap"]).fails(1, "decisions-archive.md");
    assert_eq!(world.files(), before);
}

#[test]
fn deep_archives_old_history_and_keeps_short_real_notes() {
    let stock = "# Lead\n\nWhat I've learned about this project (append over time).\n";
    let short = format!("{stock}- Use pnpm\n");
    let similar = "# Bo\nWhat I've learned about this project: it is slow.\n";
    let history = format!(
        "# Ada\n## Core Context\nKeep me\n## Learnings\n{}",
        old_entries(30)
    );
    let world = team_with(&[
        ("agents/lead/knowledge.md", stock),
        ("agents/ada/knowledge.md", &short),
        ("agents/bo/knowledge.md", similar),
        ("agents/ada/history.md", &history),
    ]);
    world.run(&["nap"]).ok().prints("archived=false trimmed=0");
    world
        .run(&["nap", "--deep"])
        .ok()
        .prints("archived=true trimmed=2");
    assert_eq!(world.read(".squad/agents/lead/knowledge.md"), "# Lead\n");
    assert_eq!(world.read(".squad/agents/ada/knowledge.md"), short);
    assert_eq!(world.read(".squad/agents/bo/knowledge.md"), similar);
    assert_eq!(recall(&world, "keep", "path"), ["agents/ada/history.md"]);
    assert_eq!(
        recall(&world, "topic29", "path"),
        ["agents/ada/history-archive.md"]
    );
}

const SHAPES: [&str; 10] = [
    "### 2020-01-0N — Dated\n",
    "## 2021-02-0N: Dated\n### Context\n",
    "# Decision: Top\n**By:** Ada\n## Rationale\n",
    "## Decision: Old\n**Status:** superseded\n",
    "### Undated\n",
    "### User directive\n",
    "## 2019-03-0N\n### Below a date\n",
    "## Active Decisions\n### Grouped\n",
    "## Standing rules\n### A rule by its group\n",
    "## Superseded\n### Retired by its group\n",
];

proptest! {
    #![proptest_config(cases(32))]

    #[test]
    fn every_entry_stays_in_one_file_with_its_force(
        shapes in prop::collection::vec((0..SHAPES.len(), 1..9u8), 30..70),
        newline in "\n|\r\n",
    ) {
        let entry = |(n, (shape, day)): (usize, &(usize, u8))| {
            let top = SHAPES[*shape].replace('N', &day.to_string());
            format!("{top}märk{n}z {}\n\n", "common ".repeat(20))
        };
        let text: String = shapes.iter().enumerate().map(entry).collect();
        let world = team_with(&[("decisions.md", &format!("# D\n{text}").replace('\n', &newline))]);
        let in_force = || {
            let found = world.run(&["recall", "common", "--limit", "999", "--json"]).ok().json();
            let mut marks = Vec::new();
            for passage in found.as_array().unwrap() {
                let words = passage["text"].as_str().unwrap().split_whitespace();
                let own = words.filter(|word| word.starts_with("märk"));
                marks.extend(own.map(|mark| (mark.to_owned(), passage["standing"] == true)));
            }
            marks.sort();
            marks
        };
        let before = in_force();
        world.run(&["nap"]).ok();
        let files = world.files();
        let all = String::from_utf8(files.values().flatten().copied().collect()).unwrap();
        for n in 0..shapes.len() {
            prop_assert_eq!(all.matches(&format!("märk{n}z")).count(), 1);
        }
        prop_assert_eq!(in_force(), before);
        world.run(&["nap"]).ok();
        prop_assert!(world.files() == files, "a second nap changed something");
    }
}
