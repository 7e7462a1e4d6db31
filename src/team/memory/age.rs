//! Which entries are old enough to archive.

use std::cmp::Reverse;
use std::collections::HashMap;

use jiff::ToSpan;
use jiff::civil::Date;

use super::entry::{self, Entry, Status};
use super::heading;
use super::source::Kind;

const RECENT_DAYS: i32 = 30;
/// This many of the newest entries stay, however old they are.
const NEWEST: usize = 10;

/// For each entry, whether to archive it. Undated notes never age: they are a member's lasting context.
pub fn old(entries: &[Entry], source: &str, kind: Kind, today: Date) -> Vec<bool> {
    let is_retired = |entry: &Entry| entry.status == Status::Superseded && !entry.is_container;
    let mut old: Vec<bool> = entries.iter().map(is_retired).collect();
    let is_ordinary =
        |at: &usize| !entries[*at].is_container && entries[*at].status == Status::Ordinary;
    let ordinary: Vec<usize> = (0..entries.len()).filter(is_ordinary).collect();
    let has_date = |at: &usize| entries[*at].date.is_some();
    let dated: Vec<usize> = ordinary.iter().copied().filter(has_date).collect();

    let mut newest_first = dated.clone();
    newest_first.sort_by_key(|at| Reverse(entries[*at].date));
    for at in newest_first.into_iter().skip(NEWEST) {
        old[at] = entries[at].date < Some(today.saturating_sub(RECENT_DAYS.days()));
    }
    if kind == Kind::Decisions {
        age_undated(&ordinary, &dated, &mut old);
    }
    age_headings(entries, source, &mut old);
    while keep_separators(entries, source, kind, &mut old) {}
    old
}

/// Some teams add at the top and some at the bottom, so an undated entry near either end may be
/// new. Elsewhere it is as old as the dated entries around it.
fn age_undated(ordinary: &[usize], dated: &[usize], old: &mut [bool]) {
    let middle = ordinary.get(NEWEST..ordinary.len().saturating_sub(NEWEST));
    for &at in middle.unwrap_or_default() {
        if let Err(next) = dated.binary_search(&at) {
            let around = &dated[next.saturating_sub(1)..dated.len().min(next + 1)];
            old[at] = around.iter().all(|neighbour| old[*neighbour]);
        }
    }
}

/// Archives a heading once all its entries are archived, unless it is one that new entries go under.
fn age_headings(entries: &[Entry], source: &str, old: &mut [bool]) {
    for (at, container) in entries.iter().enumerate().rev() {
        let is_bare = || !container.body(source).lines().any(entry::says_something);
        let is_lasting = || container.date.is_none() && heading::is_group(&container.title);
        if container.is_container && container.level > 1 && !is_lasting() && is_bare() {
            let rest = entries[at + 1..].iter();
            let below = rest
                .take_while(|entry| entry.level > container.level)
                .count();
            old[at] = below > 0 && !old[at + 1..=at + below].contains(&false);
        }
    }
}

/// An old entry stays if, without it, the next would be read as a part of an earlier one, or take
/// its date or status from a heading further up. Returns whether any more had to stay.
fn keep_separators(entries: &[Entry], source: &str, kind: Kind, old: &mut [bool]) -> bool {
    let mut text = String::new();
    let mut kept = Vec::new();
    for at in (0..entries.len()).filter(|at| !old[*at]) {
        kept.push((at, text.len()));
        text += &source[entries[at].range.clone()];
    }
    let reread = kind.entries(&text).into_iter();
    let readings: HashMap<_, _> = reread
        .map(|entry| (entry.range.start, (entry.status, entry.date)))
        .collect();
    let mut changed = false;
    for (at, start) in kept.into_iter().filter(|(at, _)| *at > 0) {
        let is_above = |before: &usize| entries[*before].level < entries[at].level;
        let separator = match readings.get(&start) {
            None => Some(at - 1),
            Some(reading) if *reading != (entries[at].status, entries[at].date) => {
                (0..at).rev().find(is_above)
            }
            Some(_) => None,
        };
        if let Some(separator) = separator.filter(|separator| old[*separator]) {
            (old[separator], changed) = (false, true);
        }
    }
    changed
}
