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
    let file = |name: &str| {
        let files = [(ROSTER, roster), (ROUTING, routing)];
        Ok(files
            .iter()
            .find(|(own, _)| *own == name)
            .map(|(_, text)| text.as_bytes().to_vec()))
    };
    Team::read(&project, &Config::default(), file).ok()
}

#[test]
fn fuzz_tables() {
    fuzz::run(&ROSTERS, |source| {
        let tables = markdown::tables(source);
        for cell in tables
            .iter()
            .flat_map(|table| &table.rows)
            .flat_map(|row| &row.cells)
        {
            assert_eq!(source[cell.range.clone()].trim(), cell.source);
        }
        let (Some(table), Ok(mut document)) = (tables.first(), Document::parse(b"", "".as_ref()))
        else {
            return;
        };
        document.text = source.into();
        edit::append_column(&mut document, table, "Model");
    });
}

#[test]
fn fuzz_cells() {
    fuzz::run(&["a | b \\ *c* `d` [e](f) <g> &amp; ~~h~~ ![i]"], |words| {
        let tables = markdown::tables(&format!(
            "| A | B |\n|-|-|\n| {} | b |\n",
            markdown::escape(words)
        ));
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
