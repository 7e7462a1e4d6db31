//! Undoing a change restores every byte, however the files were saved.

use proptest::prelude::*;

use super::*;

#[derive(Debug, Clone)]
struct Habits {
    newline: &'static str,
    final_newline: bool,
    encoding: &'static str,
    remark: String,
    lead_cell: &'static str,
    config: &'static str,
}

fn habits() -> impl Strategy<Value = Habits> {
    let encodings = prop::sample::select(&["plain", "bom", "utf-16"][..]);
    let cells =
        prop::sample::select(&["| Lead |", "|**Lead**|", "|  🏗️ Zoë   |", "| [Ada](x.md) |"][..]);
    let configs = prop::sample::select(
        &[
            r#"{"version":1,"x":{"é":[1.50]}}"#,
            "{\n\t\"version\": 1\n}\n",
            "{ }",
        ][..],
    );
    let remark = "[a-zé日本🙂 |*_#>-]{0,30}";
    (
        prop::sample::select(&["\n", "\r\n", "\r"][..]),
        any::<bool>(),
        encodings,
        remark,
        cells,
        configs,
    )
        .prop_map(
            |(newline, final_newline, encoding, remark, lead_cell, config)| Habits {
                newline,
                final_newline,
                encoding,
                remark,
                lead_cell,
                config,
            },
        )
}

fn team_saved_with(habits: &Habits) -> World {
    let world = new_team();
    edit(&world, ROSTER, "| Lead |", habits.lead_cell);
    edit(
        &world,
        ROSTER,
        "# Squad Team\n",
        &format!("# Squad Team\n\nNote: {}\n", habits.remark),
    );
    world.write(".squad/config.json", habits.config);
    world.run(&["recast"]).ok();
    for (path, bytes) in world.files() {
        let mut text = String::from_utf8(bytes).unwrap();
        let is_team_file = path.starts_with(".squad/");
        if is_team_file && !habits.final_newline {
            text.truncate(text.trim_end().len());
        }
        text = text.replace('\n', habits.newline);
        let marked = format!("\u{feff}{text}");
        match habits.encoding {
            "bom" => world.write(path, marked),
            "utf-16" if is_team_file => world.write(
                path,
                marked
                    .encode_utf16()
                    .flat_map(u16::to_le_bytes)
                    .collect::<Vec<_>>(),
            ),
            _ => world.write(path, text),
        }
    }
    world
}

proptest! {
    #![proptest_config(crate::support::cases(20))]

    #[test]
    fn add_then_remove(habits in habits(), name in "[A-ZÉ][a-zñ]{2,6} [A-Z日]", role in "[A-Z][a-zü:|*`\\\\#\n \"'\\[-]{0,20}") {
        let world = team_saved_with(&habits);
        let before = world.files();
        world.run(&["cast", "--add", &name, "--role", &role, "--model", "a/b"]).ok();
        let names = members(&world, "name");
        prop_assert_eq!(&names[4..], [name.as_str()]);
        world.run(&["cast", "--remove", &name]).ok();
        let mut after = world.files();
        after.retain(|path, _| before.contains_key(path) || !path.starts_with(".squad/agents/"));
        prop_assert!(after == before);
    }

    #[test]
    fn theme_on_then_off(habits in habits()) {
        let world = team_saved_with(&habits);
        let before = world.files();
        world.run(&["cast", "--theme", "office"]).ok();
        prop_assert_eq!(members(&world, "name"), ["Michael", "Jim", "Dwight", "Pam"]);
        world.run(&["cast", "--theme", "none"]).ok();
        prop_assert!(world.files() == before);
    }

    #[test]
    fn no_text_breaks_the_readers(lines in prop::collection::vec("(## Members|\\| Name \\| Role \\||\\|-\\|-\\||[|é*`\\\\>\\[ \r.a/-]{0,16})", 0..14)) {
        let world = World::new();
        world.write(ROSTER, lines.join("\n"));
        world.write(ROUTING, lines.join("\n"));
        world.run(&["route", "a é/a.a"]).ok();
        let added = world.run(&["cast", "--add", "Zed", "--model", "a/b"]);
        prop_assert!(matches!(added.code, Some(0..=2)), "{}", added);
        prop_assert_eq!(members(&world, "id").contains(&"zed".into()), added.code == Some(0));
    }
}
