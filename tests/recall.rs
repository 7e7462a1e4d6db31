use serde_json::Value;

use crate::support::World;

/// A team as the Go tool leaves it, with `files` in its folder.
pub fn team_with(files: &[(&str, &str)]) -> World {
    let world = World::new();
    let config = "{\n  \"version\": 1,\n  \"host\": \"opencode\",\n  \"preset\": \"default\"\n}\n";
    world.write(".squad/config.json", config);
    let roster = "## Members\n\n| Name | Role |\n|---|---|\n| Lead | Lead |\n| Ada | Storage |\n";
    world.write(".squad/team.md", roster);
    for (path, text) in files {
        world.write(format!(".squad/{path}"), text);
    }
    world
}

/// `field` of each result, in order.
pub fn recall(world: &World, query: &str, field: &str) -> Vec<String> {
    column(
        &world.run(&["recall", "--json", "--", query]).ok().json(),
        field,
    )
}

pub fn column(rows: &Value, field: &str) -> Vec<String> {
    let rows = rows.as_array().unwrap().iter();
    rows.map(|row| row[field].as_str().unwrap().into())
        .collect()
}

#[test]
fn every_kind_of_memory_is_searched_and_nothing_else() {
    let memory = [
        "agents/_alumni/bo/history.md",
        "agents/ada/history-archive.md",
        "agents/ada/history.md",
        "agents/ada/knowledge.md",
        "decisions-archive.md",
        "decisions.md",
        "decisions/inbox/ada-x.md",
        "log/2026-01-01-x.md",
    ];
    let world = team_with(&[("comms/a.md", "otter"), ("agents/ada/charter.md", "otter")]);
    for path in memory {
        world.write(
            format!(".squad/{path}"),
            format!("# T\n\nOtters in {path}\n"),
        );
    }
    world.write("private.txt", "otter");
    #[cfg(unix)]
    std::os::unix::fs::symlink("../../private.txt", world.project.join(".squad/log/l.md")).unwrap();
    let mut paths = recall(&world, "otter", "path");
    paths.sort();
    assert_eq!(paths, memory);
}

#[test]
fn rules_come_first_and_what_is_not_in_force_never() {
    let world = team_with(&[(
        "decisions.md",
        "# Decisions\n\nAppend new decisions at the top (newest first).\n\n## Template\n\n\
         ### YYYY-MM-DD — A cache\n\n- **Status:** proposed | accepted\n\n---\n\n\
         ### (example) 1970-01-01 — Sample cache\n\n- **Status:** accepted\n\n\
         ### 2026-01-03 — Logging\n\nIt mentions the cache once, among many other words.\n\n\
         ### 2026-01-02 — Cache in memory\n\nThe cache is a map.\n\n\
         ### 2026-01-01 — Cache on disk\n\n- **Status:** superseded\n\n\
         ### 2025-01-01: User directive\n**What:** Never force-push.\n",
    )]);
    let expected = [
        "2025-01-01: User directive",
        "2026-01-02 — Cache in memory",
        "2026-01-03 — Logging",
    ];
    assert_eq!(recall(&world, "new decisions on caches", "title"), expected);
    let shown = world.run(&["recall", "cache"]).ok();
    shown.prints("Cache in memory (decisions.md:21)\n    The cache is a map.");
}

#[test]
fn a_query_is_words_in_any_script_and_never_syntax() {
    let world = team_with(&[(
        "decisions.md",
        "# D\n### A\nfoo-bar\n### B\nDécision réfléchie\n### C\n数据库使用SQLite存储\n",
    )]);
    for (query, title) in [
        ("foo-bar", "A"),
        ("\"foo* NEAR( title:^ OR", "A"),
        ("REFLECHIE", "B"),
        ("哪个数据库", "C"),
        ("sqlite", "C"),
    ] {
        assert_eq!(recall(&world, query, "title"), [title], "{query}");
    }
    assert!(recall(&world, "*** the", "title").is_empty());
    let filler: String = (0..200).map(|n| format!("word{n} ")).collect();
    assert_eq!(recall(&world, &format!("{filler} foo"), "title"), ["A"]);
    world.run(&["recall", " "]).fails(2, "empty");
}

#[test]
fn a_members_own_notes_rank_higher() {
    let world = team_with(&[
        ("agents/ada/knowledge.md", "Vacuum after import\n"),
        ("agents/lead/knowledge.md", "Vacuum before import\n"),
    ]);
    for member in ["ada", "lead"] {
        let found = world.run(&["recall", "vacuum", "--member", member, "--json"]);
        let best = column(&found.ok().json(), "path").remove(0);
        assert_eq!(best, format!("agents/{member}/knowledge.md"));
    }
    world.run(&["recall", "x", "--member", "Bo"]).fails(1, "Bo");
}

#[test]
fn the_index_follows_the_files_and_survives_damage_and_crowds() {
    let world = team_with(&[
        ("decisions.md", "### Old\nheron\n"),
        ("log/a.md", "# L\nheron"),
    ]);
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| assert_eq!(recall(&world, "heron", "title").len(), 2));
        }
    });
    world.write(".squad/decisions.md", "### Newer\nheron\n");
    std::fs::remove_file(world.project.join(".squad/log/a.md")).unwrap();
    assert_eq!(recall(&world, "heron", "title"), ["Newer"]);
    let index = world.home.join(".squad-oc/index");
    for file in std::fs::read_dir(&index).unwrap() {
        world.write(
            file.unwrap().path(),
            "not a database, though long enough to be read as one",
        );
    }
    assert_eq!(recall(&world, "heron", "title"), ["Newer"]);
    std::fs::remove_dir_all(&index).unwrap();
    world.write(&index, "a file where the folder should be");
    assert_eq!(recall(&world, "heron", "title"), ["Newer"]);
}

#[test]
fn the_log_says_why_the_index_was_not_used() {
    let mut world = team_with(&[("decisions.md", "### Old\nheron\n")]);
    world.set_env("SQUAD_OC_LOG", "squad_oc::team=info");
    let search = || world.run(&["recall", "heron"]).ok().prints("Old");
    assert_eq!(search().stderr, "");
    let index = index_file(&world);
    world.write(
        &index,
        "not a database, though long enough to be read as one",
    );
    search().warns("rebuilding the damaged index");
    std::fs::remove_file(&index).unwrap();
    std::fs::create_dir(&index).unwrap();
    search().warns("indexing in memory");
    let folder = index.parent().unwrap();
    std::fs::remove_dir_all(folder).unwrap();
    world.write(folder, "a file where the folder should be");
    search().warns("no index can be written");
}

#[test]
fn a_memory_file_that_cannot_be_read_does_not_cost_the_index() {
    let world = team_with(&[("decisions.md", "### Old\nheron\n")]);
    world.run(&["recall", "heron"]).ok();
    let index = index_file(&world);
    let before = std::fs::read(&index).unwrap();
    let huge = std::fs::File::create(world.project.join(".squad/decisions-archive.md"));
    huge.unwrap().set_len(300 << 20).unwrap();
    world
        .run(&["recall", "heron"])
        .fails(1, "decisions-archive.md");
    assert!(std::fs::read(&index).unwrap() == before);
}

fn index_file(world: &World) -> std::path::PathBuf {
    let files = std::fs::read_dir(world.home.join(".squad-oc/index")).unwrap();
    let any = files.flatten().next().unwrap();
    any.path().with_extension("db")
}

#[test]
fn line_endings_change_no_result_and_are_kept() {
    let decisions = "# Decisions\n\n### 2026-01-02 — Tabs\n- **Status:** standing\n\n\
        ### 2026-01-01 — Old money\n- **Status:** superseded\n\n### Money\nUse cents.\n";
    let results = ["\n", "\r\n", "\r"].map(|newline| {
        let world = team_with(&[
            ("decisions.md", &decisions.replace('\n', newline)),
            ("squad.toml", &format!("# Ours{newline}jobs = 3{newline}")),
        ]);
        assert_eq!(world.run(&["config", "get", "jobs"]).ok().stdout, "3\n");
        assert_eq!(
            recall(&world, "money", "title"),
            ["2026-01-02 — Tabs", "Money"]
        );
        let found = world.run(&["recall", "money", "--json"]).ok().json();
        let shown = world.run(&["status", "--json"]).ok().json()["decisions"].clone();
        world
            .run(&[
                "decide",
                "Use floats",
                "--supersedes",
                found[1]["id"].as_str().unwrap(),
            ])
            .ok();
        let edited = world.read(".squad/decisions.md");
        assert!(!edited.replace(newline, "").contains(['\r', '\n']));
        (found, shown, edited.replace(newline, "\n"))
    });
    assert_eq!(results[0], results[1]);
    assert_eq!(results[0], results[2]);
}

#[test]
fn a_word_that_a_large_memory_has_everywhere_counts_only_by_itself() {
    let entry = |number| format!("### Page {number}\nA page.\n\n");
    let decisions = (0..1100).map(entry).collect::<String>() + "### Invoices\nRound once.\n";
    let world = team_with(&[("decisions.md", &decisions)]);
    assert_eq!(recall(&world, "invoice page", "title"), ["Invoices"]);
    assert_eq!(recall(&world, "zebra page", "title").len(), 10);
}
