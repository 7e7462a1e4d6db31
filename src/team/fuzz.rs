//! The roster and the routing table, whatever their files hold.

use super::roster::Roster;
use super::{Config, Project, ROSTER, ROUTING, Team, edit, markdown, names};
use crate::sys::document::Document;
use crate::sys::{fuzz, text};

const ROSTERS: [&str; 3] = [
    "# Team\n## Members\n| Name | Role | Charter | Status |\n|---|:--|---|---|\n\
     | Ada | Lead | `.squad/agents/ada/charter.md` | ✅ Active |\n| **Bo** 🔧 | Tester | [c](agents/bo/c.md) | Active |\n",
    "## Roster\nName | Role | Model\n-|-|-\n~~Cy~~ | Dev | a/b\n\n| @copilot | x \\| y | auto |\n## Alumni\n| Who | Role |\n| Di | Ops |",
    "> | Agent | Role |\n> |---|---|\n> | Zoë &amp; <b>Co</b> | Dev (human) |\n\n```\n| a |\n```\nCast\n----\n| Eve | Dev |\n",
];

fn team(roster: &str, routing: &str) -> Option<Team> {
    let project = Project {
        root: "/no such project".into(),
    };
    let file = |name: &str| match name {
        ROSTER => Ok(Some(roster.into())),
        ROUTING => Ok(Some(routing.into())),
        _ => Ok(None),
    };
    Team::read(&project, &Config::default(), file).ok()
}

#[test]
fn fuzz_tables() {
    fuzz::run(&ROSTERS, |source| {
        let tables = markdown::tables(source);
        let rows = tables.iter().flat_map(|table| &table.rows);
        for cell in rows.flat_map(|row| &row.cells) {
            assert_eq!(source[cell.range.clone()].trim(), cell.source);
        }
        let Some(table) = tables.first() else { return };
        let mut document = Document::default();
        document.text = source.into();
        edit::append_column(&mut document, table, "Model");
    });
}

#[test]
fn fuzz_cells() {
    fuzz::run(&["a | b \\ *c* `d` [e](f) <g> &amp; ~~h~~ ![i]"], |words| {
        let cell = markdown::escape(words);
        let tables = markdown::tables(&format!("| A | B |\n|-|-|\n| {cell} | b |\n"));
        let cells = [0, 1].map(|column| tables[0].rows[0].text(Some(column)));
        assert_eq!(
            cells.map(|cell| cell.replace('\0', "\u{fffd}")),
            [text::one_line(words).replace('\0', "\u{fffd}"), "b".into()]
        );
    });
}

#[test]
fn fuzz_roster() {
    fuzz::run(&ROSTERS, |source| {
        for member in team(source, "").iter().flat_map(|team| &team.members) {
            assert!(names::is_safe(&member.id), "id");
            assert!(names::is_safe(&member.agent), "agent {:?}", member.agent);
        }
        let ids = |source: &str| {
            Vec::from_iter(Roster::parse(source).agents().map(|entry| entry.id.clone()))
        };
        if !source.contains('\r') {
            assert_eq!(ids(source), ids(&source.replace('\n', "\r\n")));
        }
    });
}

#[test]
fn fuzz_routing() {
    let seeds = [
        "| Work | Route To | Paths | Priority |\n|-|-|-|-|\n| APIs, login and CI/CD | Ada + Bo | `src/**/*.{a,b}` web/ | |\n| tests | Tester | x[0-9].py | advisory |\n",
        "| Topic | Person |\n|-|-|\n| “docs”<br>ui | @bo (review) |\n\nFix src/api/a.rs:12 and ./web/\n",
    ];
    let known = team(ROSTERS[0], seeds[0]).unwrap();
    fuzz::run(&seeds, |source| {
        let rules = super::routing::Rules::parse(source, &known);
        assert!(rules.problems().iter().all(|problem| problem.line > 0));
        if let Some(member) = rules.route(text::tail(source, 200)).member {
            assert!(rules.routes_to(&member));
        }
        assert!(!known.route(source).reason.is_empty());
    });
}
