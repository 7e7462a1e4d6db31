//! Reading the tables of `routing.md`, whatever their columns are called.

use super::terms::{self, Phrase};
use crate::sys::path_glob::PathGlob;
use crate::team::markdown::{self, Row, Table, is_among, words};
use crate::team::{Member, Problem, Team, names};

const TARGET_TITLES: [&str; 11] = [
    "route to",
    "primary agent",
    "primary",
    "agent",
    "agents",
    "member",
    "owner",
    "assign to",
    "assignee",
    "who",
    "to",
];
/// Columns that hold no keywords.
const OTHER_TITLES: &str = "secondary backup fallback reviewer priority support model";

pub struct Rules<'a> {
    pub(super) rules: Vec<Rule<'a>>,
    /// Rows that cannot be read, or name nobody on the team.
    unusable_rows: Vec<Problem>,
}

pub(super) struct Rule<'a> {
    pub member: &'a Member,
    pub phrases: Vec<Phrase>,
    pub paths: Vec<String>,
    pub is_advisory: bool,
    line: usize,
}

impl<'a> Rules<'a> {
    pub fn parse(source: &str, team: &'a Team) -> Self {
        let mut parsed = Self {
            rules: Vec::new(),
            unusable_rows: Problem::of_encoding(source).into_iter().collect(),
        };
        for table in markdown::tables(source) {
            let Some(target) = target_column(&table, team) else {
                continue;
            };
            let is_key = |title: &str| !words(title).any(|word| is_among(OTHER_TITLES, &word));
            let keys: Vec<usize> = table
                .titles()
                .enumerate()
                .filter_map(|(at, title)| (at != target && is_key(&title)).then_some(at))
                .collect();
            let priority = table.column(&["priority"]);
            for row in &table.rows {
                let named = row.text(Some(target));
                match team.named_in(named).first() {
                    Some(member) if member.is_worker() => {
                        parsed.rules.push(rule(member, row, &keys, priority));
                    }
                    None if !is_left_open(named) => parsed.unusable_rows.push(Problem {
                        line: row.line,
                        message: format!(
                            "`{named}` is not a working member, so the row is not used"
                        ),
                    }),
                    _ => {}
                }
            }
        }
        parsed
    }

    pub fn routes_to(&self, member: &Member) -> bool {
        self.rules.iter().any(|rule| rule.member.id == member.id)
    }

    /// The paths and then the kinds of work that the rules send to `member`.
    pub fn owned_by(&self, member: &Member) -> Vec<&str> {
        let own = || self.rules.iter().filter(|rule| rule.member.id == member.id);
        let paths = own().flat_map(|rule| &rule.paths);
        let phrases = own()
            .flat_map(|rule| &rule.phrases)
            .map(|phrase| &phrase.text);
        paths.chain(phrases).map(String::as_str).collect()
    }

    pub fn problems(&self) -> Vec<Problem> {
        let mut problems = self.unusable_rows.clone();
        for Rule { paths, line, .. } in &self.rules {
            for pattern in paths {
                problems.extend(PathGlob::for_prose(pattern).err().map(|error| Problem {
                    line: *line,
                    message: format!("`{pattern}` is not a path pattern: {}", error.kind()),
                }));
            }
        }
        problems
    }
}

/// The column that names members, or `None` if the table routes no work. Tables of GitHub labels do not.
pub fn target_column(table: &Table, team: &Team) -> Option<usize> {
    let names_our_label = |row: &Row| row.cells.iter().any(|cell| cell.text.starts_with("squad"));
    if table.column(&["label", "labels"]).is_some() && table.rows.iter().any(names_our_label) {
        return None;
    }
    table.column(&TARGET_TITLES).or_else(|| {
        let naming = |column: usize| {
            let rows = table.rows.iter();
            rows.filter(|row| team.find(row.text(Some(column))).is_some())
                .count()
        };
        let best = (0..table.header.cells.len())
            .rev()
            .max_by_key(|column| naming(*column));
        best.filter(|column| naming(*column) * 2 > table.rows.len())
    })
}

fn rule<'a>(member: &'a Member, row: &Row, keys: &[usize], priority: Option<usize>) -> Rule<'a> {
    let mut rule = Rule {
        member,
        phrases: Vec::new(),
        paths: Vec::new(),
        is_advisory: words(row.text(priority)).any(|word| is_among("advisory secondary", &word)),
        line: row.line,
    };
    for cell in keys.iter().filter_map(|key| row.cell(Some(*key))) {
        let (phrases, paths) = terms::split(&cell.source);
        rule.phrases.extend(phrases);
        rule.paths.extend(paths);
    }
    rule
}

/// Whether a row hands its work to nobody, or to someone who is never a member.
fn is_left_open(named: &str) -> bool {
    let first = words(named).next();
    first.is_none_or(|word| {
        word == names::COORDINATOR || is_among("coordinator copilot scribe ralph", &word)
    })
}
