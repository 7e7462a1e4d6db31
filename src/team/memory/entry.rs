//! Splitting a memory file into entries. Real files mix heading levels freely, so an entry starts
//! where a heading or its fields say so, and the level only settles the rest.

use std::ops::Range;

use jiff::civil::Date;
use pulldown_cmark::{Event, Parser, Tag};

use super::heading;
use crate::sys::{ids, text};
use crate::team::markdown::{is_among, words};

/// Placeholder sentences in a new team's files. They are not decisions or lessons.
const STOCK_LINES: [&str; 8] = [
    "append new decisions at the top (newest first)",
    "what i've learned about this project (append over time)",
    "no decisions recorded yet",
    "all meaningful changes require team consensus",
    "document architectural decisions here",
    "keep history focused on work, decisions focused on direction",
    "initial setup complete",
    ARCHIVE_POINTER,
];

pub const ARCHIVE_POINTER: &str =
    "Older entries are in decisions-archive.md; `squad-oc recall WORDS` searches both";

const DECORATION: [char; 5] = [' ', '-', '*', '_', '>'];

/// The line that `decide` adds to an entry that it replaces.
pub const SUPERSEDED_BY: &str = "- **Superseded by:**";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Ordinary,
    Standing,
    Superseded,
    Sample,
}

/// One decision or lesson. Joined together, a text's entries give back the whole text.
#[derive(Debug, Clone)]
pub struct Entry {
    pub range: Range<usize>,
    /// Where the text below the heading starts.
    pub body_start: usize,
    /// The level of its heading; 0 for the text before the first one.
    pub level: usize,
    pub title: String,
    pub date: Option<Date>,
    pub status: Status,
    /// A file's title or a heading that gathers entries, with any loose notes below it.
    pub is_container: bool,
}

impl Entry {
    pub fn body<'a>(&self, source: &'a str) -> &'a str {
        &source[self.body_start..self.range.end]
    }

    /// Stays the same if the entry moves to another file, changes line endings or is superseded.
    pub fn id(&self, source: &str) -> String {
        let lines = self
            .body(source)
            .lines()
            .filter(|line| says_something(line) && !line.starts_with(SUPERSEDED_BY));
        let body = text::one_line(&lines.collect::<Vec<_>>().join(" "));
        ids::digest(format!("{}\n{body}", self.title), 8)
    }
}

/// False for blank lines, rules, comments and stock sentences.
pub fn says_something(line: &str) -> bool {
    let line = line.trim();
    let is_comment = line.starts_with("<!--") && line.ends_with("-->");
    !(line.trim_matches(DECORATION).is_empty() || is_comment || is_stock(line))
}

pub fn is_stock(line: &str) -> bool {
    let bare = line.trim().trim_matches(DECORATION).trim_end_matches('.');
    STOCK_LINES
        .iter()
        .any(|stock| bare.eq_ignore_ascii_case(stock))
}

pub struct Section<'a> {
    pub level: usize,
    pub title: &'a str,
    pub start: usize,
    body_start: usize,
    /// Up to the next heading of any level.
    pub body: &'a str,
}

impl Section<'_> {
    fn end(&self) -> usize {
        self.body_start + self.body.len()
    }

    fn opens_entry(&self) -> bool {
        heading::opens_entry(self.title)
            || heading::names_standing(self.title)
            || heading::is_attributed(self.body) && !heading::is_part(self.title)
    }

    fn only_introduces(&self, next: Option<&Self>) -> bool {
        let gathers = |next: &Self| {
            next.level > self.level
                && !heading::is_part(next.title)
                && (next.opens_entry() || !self.opens_entry())
        };
        self.body.trim().is_empty() && next.is_some_and(gathers)
    }

    fn status(&self) -> Option<Status> {
        let status = heading::fields(self.body).find(|(name, _)| name == "status");
        let is_replaced = heading::fields(self.body).any(|(name, value)| {
            name == "superseded by" && words(value).any(|word| !is_among("n a none", &word))
        });
        let by_status = status.and_then(|(_, value)| parse_status(value));
        if heading::is_sample(self.title) {
            Some(Status::Sample)
        } else if is_replaced || heading::names_superseded(self.title) {
            Some(Status::Superseded)
        } else {
            by_status.or(heading::names_standing(self.title).then_some(Status::Standing))
        }
    }

    fn date(&self) -> Option<Date> {
        heading::date_in(self.title).or_else(|| {
            let mut dated = heading::fields(self.body)
                .filter(|(name, _)| is_among("date when timestamp by", name));
            dated.find_map(|(_, value)| heading::date_in(value))
        })
    }
}

fn parse_status(status: &str) -> Option<Status> {
    match words(status).next()?.as_str() {
        "superseded" | "superceded" | "deprecated" | "obsolete" | "replaced" | "reverted"
        | "withdrawn" => Some(Status::Superseded),
        "standing" => Some(Status::Standing),
        _ => None,
    }
}

/// The text before the first heading, at level 0, and then each heading with its text.
pub fn sections(source: &str) -> Vec<Section<'_>> {
    let mut sections = vec![Section {
        level: 0,
        title: "",
        start: 0,
        body_start: 0,
        body: source,
    }];
    // Some keyboards type a no-break space after `#`. Two spaces have its length in bytes.
    let spaced = source.replace('\u{a0}', "  ");
    for (event, range) in Parser::new(&spaced).into_offset_iter() {
        let Event::Start(Tag::Heading { level, .. }) = event else {
            continue;
        };
        // This passes over quoted headings, and paragraphs that a `---` happens to underline.
        let line = &source[range.clone()];
        let before = source[..range.start].trim_end_matches(' ');
        if !line.starts_with('#') || !(before.is_empty() || before.ends_with(['\n', '\r'])) {
            continue;
        }
        if let Some(last) = sections.last_mut() {
            last.body = &source[last.body_start..before.len()];
        }
        sections.push(Section {
            level: level as usize,
            title: line.trim_start_matches('#').trim(),
            start: before.len(),
            body_start: range.end,
            body: &source[range.end..],
        });
    }
    sections
}

/// `has_title` is for files whose first heading names the file and not an entry.
pub fn split(source: &str, has_title: bool) -> Vec<Entry> {
    let sections = sections(source);
    let mut entries: Vec<Entry> = Vec::new();
    // The level, status and date of each enclosing container, kept so that it is parsed only once.
    let mut containers: Vec<(usize, Option<Status>, Option<Date>)> = Vec::new();
    let mut open_level = None;
    for (number, section) in sections.iter().enumerate() {
        let continues = open_level.is_some_and(|level| {
            heading::is_part(section.title) || section.level > level && !section.opens_entry()
        });
        if let Some(entry) = entries.last_mut().filter(|_| continues) {
            entry.range.end = section.end();
            if section.title.eq_ignore_ascii_case("status") {
                entry.status = parse_status(section.body).unwrap_or(entry.status);
            }
            continue;
        }
        let is_title = number == 1 && section.level == 1 && !heading::opens_entry(section.title);
        let is_container = section.level == 0
            || if is_title {
                has_title
            } else {
                heading::is_group(section.title) && !heading::is_attributed(section.body)
                    || section.only_introduces(sections.get(number + 1))
            };
        containers.retain(|(level, ..)| *level < section.level);
        let (_, inherited, outer_date) = containers.last().copied().unwrap_or_default();
        let (status, date) = (section.status(), section.date().or(outer_date));
        entries.push(Entry {
            range: section.start..section.end(),
            body_start: section.body_start,
            level: section.level,
            title: section.title.to_owned(),
            date,
            status: status.or(inherited).unwrap_or(Status::Ordinary),
            is_container,
        });
        open_level = (!is_container).then_some(section.level);
        if is_container && section.level > 0 {
            containers.push((section.level, status, date));
        }
    }
    entries
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn titles(source: &str, status: Status) -> Vec<String> {
        let entries = split(source, true).into_iter();
        let chosen = entries.filter(|entry| !entry.is_container && entry.status == status);
        chosen.map(|entry| entry.title).collect()
    }

    #[test]
    fn entries_of_every_level_keep_their_parts() {
        let source = "# Decisions\n## Active Decisions\n### Plain\ntext\n---\n#### 2a. Detail\nmore\n\
            ### 2026-01-02T10:00:00Z: Dated\n**By:** Ada\n## Context\nwhy\n\
            # Decision: Top\n## Problem\np\n## A free part\n```sh\n# 2026-01-01 comment\n```\n\
            ### Attributed\n**Date:** 2026-02-03\n\
            ## Decision: Second level\n### Rationale\nr\n## 2026-03-01\n### Below a date\nx\n";
        let expected = [
            "Plain",
            "2026-01-02T10:00:00Z: Dated",
            "Decision: Top",
            "Attributed",
            "Decision: Second level",
            "Below a date",
        ];
        let retyped = source.replace("# ", "#\u{a0}");
        for source in [source.to_owned(), source.replace('\n', "\r\n"), retyped] {
            assert_eq!(titles(&source, Status::Ordinary), expected);
            let last = split(&source, true).pop().unwrap();
            assert_eq!(last.date, Some(jiff::civil::date(2026, 3, 1)));
        }
    }

    #[test]
    fn status_comes_from_the_field_the_title_or_the_group() {
        let source = "# D\n### YYYY-MM-DD — Title\n- **Status:** proposed | superseded\n\
            ### A\n**Status:** ❌ Superseded by B\n### B\n**Status:** partly superseded\n\
            ### 2026-01-01: User directive\nx\n### Angular directive naming\nx\n\
            # Decision: C\n## Status\nDeprecated\n## Standing rules\n### D\nx\n### ~~E~~\nx\n";
        let superseded = ["A", "Decision: C", "~~E~~"];
        assert_eq!(titles(source, Status::Superseded), superseded);
        let standing = ["2026-01-01: User directive", "D"];
        assert_eq!(titles(source, Status::Standing), standing);
        let ordinary = ["B", "Angular directive naming"];
        assert_eq!(titles(source, Status::Ordinary), ordinary);
        assert_eq!(titles(source, Status::Sample), ["YYYY-MM-DD — Title"]);
    }

    #[test]
    fn a_long_container_is_not_read_again_for_each_entry() {
        let notes = "- a: note\n".repeat(5000);
        let source = format!("## Standing rules\n{notes}{}", "### A\n".repeat(2000));
        assert_eq!(titles(&source, Status::Standing).len(), 2000);
    }

    proptest! {
        #![proptest_config(crate::sys::seeded(256))]

        #[test]
        fn entries_cover_the_text_exactly(
            source in "(( |> |- )?(#{1,4} )?(2026-01-02|Decision: é|Context|Rules|```|---|\\*\\*By:\\*\\* x|\\PC{0,6}|\0)(\n|\r\n|\r)){0,24}",
            has_title: bool,
        ) {
            let entries = split(&source, has_title);
            let joined: String = entries.iter().map(|entry| &source[entry.range.clone()]).collect();
            prop_assert_eq!(joined, source);
        }
    }
}
