use crate::recall::{recall, team_with};
use crate::support::World;

#[test]
fn addresses_go_from_notes_and_traces_and_urls_stay() {
    let kept = "git@host.tld:a/b ssh://git@host.tld/a deploy@host.tld:a/b.git \
        https://me@host.tld/x logo@2x.png react@18.2.0 @lead\r\n";
    let notes = format!("{kept}<José.O'Neil+x@mail.example.co.uk>, bo@example.com: hi\r\n");
    let span = r#"{"prompt":"to\nann@example.com \u003cbo@example.com\u003e"}"#;
    let world = team_with(&[("decisions.md", &notes)]);
    world.write(
        ".squad/traces/spans.jsonl",
        [span.as_bytes(), b"\n\xff torn"].concat(),
    );
    let wide: Vec<u8> = "\u{feff}bo@example.com"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    world.write(".squad/agents/ada/knowledge.md", wide);
    assert_eq!(recall(&world, "neil", "path"), ["decisions.md"]);

    assert_eq!(
        world.run(&["scrub-emails", "--json"]).ok().json()["addresses"],
        5
    );
    let scrubbed = format!("{kept}<[redacted-email]>, [redacted-email]: hi\r\n");
    assert_eq!(world.read(".squad/decisions.md"), scrubbed);
    let span = r#"{"prompt":"to\n[redacted-email] \u003c[redacted-email]\u003e"}"#;
    let expected = [span.as_bytes(), b"\n\xff torn"].concat();
    assert_eq!(world.files()[".squad/traces/spans.jsonl"], expected);
    for file in std::fs::read_dir(world.home.join(".squad-oc/index")).unwrap() {
        assert_eq!(
            file.unwrap().metadata().unwrap().len(),
            0,
            "the index kept a copy"
        );
    }
    world.run(&["scrub-emails"]).ok().prints("addresses=0");
}

#[test]
fn a_named_folder_needs_no_team_and_is_never_left() {
    let world = World::new();
    for path in ["docs/a.txt", "docs/.git/b.txt", "outside.md"] {
        world.write(path, "bo@example.com");
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink("../outside.md", world.project.join("docs/link.md")).unwrap();
    world
        .run(&["scrub-emails", "docs", "--dry-run"])
        .ok()
        .prints("a.txt: 1");
    assert_eq!(world.read("docs/a.txt"), "bo@example.com");
    world.run(&["scrub-emails", "docs"]).ok().prints("files=1");
    assert_eq!(world.read("docs/a.txt"), "[redacted-email]");
    assert_eq!(world.read("outside.md"), "bo@example.com");
    world
        .run(&["scrub-emails", "nowhere"])
        .fails(1, "not a folder");
}

#[test]
fn a_history_of_any_length_is_scrubbed() {
    let world = World::new();
    let filler = format!("{}\n", "x".repeat(1 << 16)).repeat(1025);
    world.write("traces/spans.jsonl", format!("{filler}to bo@example.com"));
    world
        .run(&["scrub-emails", "traces"])
        .ok()
        .prints("addresses=1");
    assert!(world.read("traces/spans.jsonl") == filler + "to [redacted-email]");
}
