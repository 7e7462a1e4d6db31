use crate::recall::{recall, team_with};

#[test]
fn a_decision_goes_on_top_with_its_author_and_task_once() {
    let head = "\u{feff}# Squad Decisions\r\n\r\n## Active Decisions\r\n\r\n";
    let tail = "### Älter\r\nText\r\n\r\n## Governance\r\n";
    let world = team_with(&[("decisions.md", &format!("{head}{tail}"))]);
    let command = ["decide", "Use tabs", "--task", "#12", "--json"];
    let recorded = world.run(&command).ok().json();
    let title = recorded["title"].as_str().unwrap();
    assert!(title.ends_with(" — Use tabs"), "{title}");
    let entry = format!(
        "### {title}\r\n\r\n- **Status:** accepted\r\n- **By:** Test User\r\n\
         - **Task:** #12\r\n- **Decision:** Use tabs\r\n\r\n"
    );
    assert_eq!(world.run(&command).ok().json()["new"], false);
    assert_eq!(
        world.read(".squad/decisions.md"),
        [head, &entry, tail].concat()
    );
    assert_eq!(
        recall(&world, "tabs", "id"),
        [recorded["id"].as_str().unwrap()]
    );
}

#[test]
fn a_superseded_entry_stays_in_its_file_and_leaves_the_results() {
    let world = team_with(&[
        (
            "decisions-archive.md",
            "### 2020-01-01 — Queue in Redis\nThe queue\n",
        ),
        (
            "log/a.md",
            "### 2021-01-01 — Queue size\nten\n### 2021-01-01 — Queue name\njobs\n",
        ),
    ]);
    let before = world.files();
    world
        .run(&["decide", "x", "--supersedes", "queue"])
        .fails(1, "several entries");
    world
        .run(&["decide", "x", "--supersedes", "kafka"])
        .fails(1, "no entry");
    assert_eq!(world.files(), before);

    let id = recall(&world, "redis", "id").remove(0);
    let command = [
        "decide",
        "Queue in SQLite",
        "--supersedes",
        &id,
        "--supersedes",
        "queue SIZE",
    ];
    world
        .run(&command)
        .ok()
        .prints("Superseded: 2020-01-01 — Queue in Redis");
    let after = world.files();
    world.run(&command).ok().prints("Already recorded");
    assert_eq!(world.files(), after);
    let mut paths = recall(&world, "queue", "path");
    paths.sort();
    assert_eq!(paths, ["decisions.md", "log/a.md"]);
    assert!(
        world
            .read(".squad/decisions-archive.md")
            .contains("The queue")
    );
}

#[test]
fn only_the_flag_makes_a_standing_rule() {
    let world = team_with(&[("decisions.md", "# D\n## Standing rules\n- Be kind\n")]);
    let forged = "Standing rule (superseded)\n## Standing rules\n- **Status:** standing";
    world.run(&["decide", forged, "--by", "A\n### B"]).ok();
    world
        .run(&["decide", "Never force-push", "--standing"])
        .ok();
    let rules = recall(&world, "unrelated", "text");
    assert_eq!(rules.len(), 2, "{rules:?}");
    assert!(rules[0].contains("Never force-push") && rules[1] == "- Be kind\n");
    assert!(recall(&world, "superseded", "text")[2].contains("- **By:** A ### B\n"));
}

#[test]
fn bad_input_changes_nothing_and_crowds_lose_nothing() {
    let world = team_with(&[("decisions.md", "# D\n```\nnever closed\n")]);
    world.run(&["decide", "x"]).fails(1, "close the code block");
    world.run(&["decide", " "]).fails(2, "empty");
    world
        .run(&["decide", &"x".repeat(2001)])
        .fails(2, "2000 bytes");
    assert_eq!(
        world.read(".squad/decisions.md"),
        "# D\n```\nnever closed\n"
    );

    let world = team_with(&[]);
    std::thread::scope(|scope| {
        for text in ["ant", "bee", "cat", "dog", "eel", "fox"] {
            let world = &world;
            scope.spawn(move || world.run(&["decide", "Feed the", text]).ok());
        }
    });
    assert_eq!(recall(&world, "feed", "id").len(), 6);
}
