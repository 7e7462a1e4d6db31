//! Reading `team.md`: which tables list agents, and which of their rows work here.

use super::markdown::{self, Cell, Row, Table, is_among, words};
use super::names;
use crate::sys::text;

const ROSTER_HEADINGS: &str = "members roster agents cast crew";
const HUMAN_HEADINGS: &str = "human humans people stakeholders";
const RETIRED_WORDS: &str = "alumni alumnus archived benched deactivated departed deprecated \
    disabled dormant former hibernated hibernating inactive offboarded paused removed retired \
    suspended vacant";

#[derive(Debug, Clone, Copy, Default)]
pub struct Columns {
    pub name: Option<usize>,
    pub role: Option<usize>,
    pub charter: Option<usize>,
    pub status: Option<usize>,
    pub model: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Agent,
    Coordinator,
    Human,
    Copilot,
    Retired,
    /// Its name or charter path cannot be a folder under `agents/`.
    Unsafe,
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub kind: Kind,
    pub id: String,
    /// The folder under `agents/` that the Charter cell names.
    pub folder: Option<String>,
    pub name: String,
    pub role: String,
    pub status: String,
    /// As typed; it may not be a model at all.
    pub model: String,
    /// Its place in [`Roster::tables`].
    pub table: usize,
    pub row: Row,
}

#[derive(Debug, Clone)]
pub struct Roster {
    pub tables: Vec<(Table, Columns)>,
    pub entries: Vec<Entry>,
}

impl Roster {
    pub fn parse(source: &str) -> Self {
        let all = markdown::tables(source);
        let has_roster_heading = all
            .iter()
            .any(|table| table.is_under(ROSTER_HEADINGS) && !lists_non_members(table));
        let mut roster = Self {
            tables: Vec::new(),
            entries: Vec::new(),
        };
        for mut table in all {
            let is_first = roster.main_table().is_none();
            let Some(columns) = roster_columns(&table, has_roster_heading, is_first) else {
                continue;
            };
            if table.separator.is_none() && table.column(&["name", "role"]).is_none() {
                table.rows.insert(0, table.header.clone());
            }
            let entries = table.rows.iter();
            let entries =
                entries.filter_map(|row| entry(&table, columns, row, roster.tables.len()));
            roster.entries.extend(entries);
            roster.tables.push((table, columns));
        }
        roster
    }

    fn of_kind(&self, kind: Kind) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.kind == kind)
    }

    pub fn agents(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.of_kind(Kind::Agent)
    }

    pub fn agent(&self, id: &str) -> Option<&Entry> {
        self.agents().find(|entry| entry.id == id)
    }

    pub fn coordinator(&self) -> Option<&Entry> {
        let rows = || self.of_kind(Kind::Coordinator);
        let named = rows().find(|entry| entry.id == names::COORDINATOR);
        named.or(rows().next())
    }

    /// The table that new members join.
    pub fn main_table(&self) -> Option<&(Table, Columns)> {
        self.tables
            .iter()
            .find(|(table, _)| !lists_non_members(table))
    }
}

/// Whether the table lists humans, retired members or the coordinator.
fn lists_non_members(table: &Table) -> bool {
    section_kind(table) != Kind::Agent
}

fn section_kind(table: &Table) -> Kind {
    if table.is_under(RETIRED_WORDS) && !table.is_under("active") {
        Kind::Retired
    } else if table.is_under(HUMAN_HEADINGS) && !table.is_under("ai agents") {
        Kind::Human
    } else if table.is_under("coordinator") && !table.is_under(ROSTER_HEADINGS) {
        Kind::Coordinator
    } else {
        Kind::Agent
    }
}

/// `None` if the table does not list people or agents.
fn roster_columns(table: &Table, has_roster_heading: bool, is_first: bool) -> Option<Columns> {
    let columns = Columns {
        name: table.column(&["name", "agent", "member", "agent name", "cast name", "who"]),
        role: table.column(&["role", "roles", "title", "specialty", "speciality"]),
        charter: table.column(&["charter", "charter path", "charter file"]),
        status: table.column(&["status", "state"]),
        model: table.column(&["model", "preferred model"]),
    };
    let in_roster = table.is_under(ROSTER_HEADINGS);
    let named = columns.name.is_some();
    if columns.charter.is_some() && (named || columns.role.is_some()) {
        Some(columns)
    } else if named && columns.role.is_some() {
        (in_roster || !has_roster_heading || lists_non_members(table)).then_some(columns)
    } else if in_roster && is_first && !lists_non_members(table) {
        let taken = [columns.name, columns.role, columns.status, columns.model];
        let by_position = |column| (!taken.contains(&Some(column))).then_some(column);
        Some(Columns {
            name: columns.name.or(by_position(0)),
            role: columns.role.or(by_position(1)),
            charter: by_position(2),
            status: columns.status.or(by_position(3)),
            model: columns.model,
        })
    } else {
        None
    }
}

fn entry(table: &Table, columns: Columns, row: &Row, index: usize) -> Option<Entry> {
    let typed_name = row.text(columns.name.or(columns.role));
    let name = undecorated(typed_name);
    if name.is_empty() {
        return None;
    }
    let folder = row.cell(columns.charter).and_then(charter_folder);
    let id = match &folder {
        Some(folder) => folder.to_lowercase(),
        None if names::is_safe(&names::id_of(name)) || typed_name.contains("..") => {
            names::id_of(name)
        }
        None => text::slug(name, names::MAX_ID_BYTES),
    };
    let or = |text: &str, default: &str| match undecorated(text) {
        "" => default.to_owned(),
        text => text.to_owned(),
    };
    let mut entry = Entry {
        kind: section_kind(table),
        id,
        folder,
        name: name.to_owned(),
        role: or(row.text(columns.role), name),
        status: or(row.text(columns.status), "Active"),
        model: row.text(columns.model).to_owned(),
        table: index,
        row: row.clone(),
    };
    if entry.kind == Kind::Agent {
        entry.kind = row_kind(&entry, columns);
    }
    Some(entry)
}

fn row_kind(entry: &Entry, columns: Columns) -> Kind {
    let name = entry.row.cell(columns.name).map_or("", |cell| &cell.source);
    let has_charter = entry.folder.is_some();
    let mut cells = entry.row.cells.iter().map(|cell| cell.text.to_lowercase());
    let marked_human =
        cells.any(|text| text.contains("(human)") || text.contains('👤') && !has_charter);
    if name.to_lowercase().contains("@copilot") || entry.id == "copilot" && !has_charter {
        Kind::Copilot
    } else if entry.id == names::COORDINATOR {
        Kind::Coordinator
    } else if marked_human || says(entry, "human") {
        Kind::Human
    } else if says(entry, RETIRED_WORDS)
        || is_not_active(entry)
        || name.starts_with("~~")
        || entry.id == "_alumni"
    {
        Kind::Retired
    } else if !names::is_safe(&entry.id) || name.contains("../") {
        Kind::Unsafe
    } else {
        Kind::Agent
    }
}

/// Whether one of `any_of` is in the row's status, or is all that one of its cells says.
fn says(entry: &Entry, any_of: &str) -> bool {
    // A remark, as in `Active (was inactive)`, does not change the status.
    let status = entry.status.split(['(', '—', ';']).next();
    let cells = entry.row.cells.iter();
    words(status.unwrap_or_default())
        .chain(cells.map(|cell| undecorated(&cell.text).to_lowercase()))
        .any(|text| is_among(any_of, &text))
}

fn is_not_active(entry: &Entry) -> bool {
    let status = words(&entry.status).collect::<Vec<_>>().join(" ");
    let phrases = ["not active", "no longer", "on hold", "on leave"];
    phrases.iter().any(|phrase| status.starts_with(phrase))
}

/// The line of the heading that a table of members would be looked for under.
pub fn heading_line(source: &str) -> Option<usize> {
    let is_roster = |line: &str| {
        line.starts_with('#') && words(line).any(|word| is_among(ROSTER_HEADINGS, &word))
    };
    Some(source.lines().position(is_roster)? + 1)
}

/// The folder after `agents/`. A path that climbs out of it gives `..`.
fn charter_folder(cell: &Cell) -> Option<String> {
    // Read from the source, as Markdown would take the backslashes of a Windows path for escapes.
    let path = cell.link.as_ref().unwrap_or(&cell.source);
    let path = path.replace('\\', "/");
    let (_, rest) = path.split_once("agents/")?;
    let mut parts = rest.trim_end_matches(['`', '*']).split('/');
    let folder = parts.next().filter(|folder| !folder.is_empty())?;
    let climbs = parts.any(|part| part == "..");
    let folder = folder.strip_suffix(".md").unwrap_or(folder);
    Some(if climbs { ".." } else { folder }.to_owned())
}

/// `text` without the emoji and dashes around it.
pub fn undecorated(text: &str) -> &str {
    let text =
        text.trim_start_matches(|c: char| !(c.is_alphanumeric() || "@.(".contains(c)) || c == 'ℹ');
    text.trim_end_matches(|c: char| {
        !(c.is_alphanumeric() || c.is_ascii_punctuation() || ('\u{300}'..'\u{2000}').contains(&c))
    })
}
