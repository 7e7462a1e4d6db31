//! Memory files, whatever they hold.

use jiff::civil::{Date, date};

use super::entry::Status;
use super::inbox::{self, InboxEntry};
use super::passage::passages;
use super::{Kind, age, log_entry, query};
use crate::sys::fuzz;

const TODAY: Date = date(2027, 1, 2);
const FILES: [&str; 3] = [
    "# Decisions\n## Active Decisions\n### 2026-01-02 — Use tabs\n- **Status:** superseded\n- **By:** Ada\n#### Why\nx\n## Standing rules\n### ADR-7: Test\ny\n",
    "Notes\n#\u{a0}Decision: 日本語\n**Date:** 2025-03-04\n## Status\nDeprecated\n```sh\n# 2026-01-01\n```\n### ~~Old~~\n<!-- c -->\n> # q\n",
    "## 2024-05-06\n### User directive: a\n- b\n  c\n## Archived 2026-03-01 (superseded)\n### YYYY-MM-DD — Title\n- **Superseded by:** B\n---\n",
];

#[test]
fn fuzz_entries() {
    fuzz::run(&FILES, |source| {
        let entries = Kind::Decisions.entries(source);
        let texts = entries.iter().map(|entry| &source[entry.range.clone()]);
        assert_eq!(texts.collect::<String>(), source);
        let old = age::old(&entries, source, Kind::Decisions, TODAY);
        for (entry, is_old) in entries.iter().zip(old) {
            assert!(!is_old || entry.is_container || entry.status != Status::Standing);
        }
        for passage in passages("log/a.md", Kind::Log, source) {
            assert!(!passage.standing && passage.text.len() <= 2400);
        }
    });
}

#[test]
fn fuzz_inbox() {
    fuzz::run(&FILES, |source| {
        let waiting = Vec::from_iter(InboxEntry::of("decisions/inbox/a.md", source));
        let folded = inbox::fold(&waiting, "", TODAY);
        assert_eq!(inbox::fold(&waiting, &folded, TODAY), "");
        let after = Kind::Decisions.entries(&format!("{folded}### 2020-01-01 — Next\n"));
        assert_eq!(after.last().unwrap().title, "2020-01-01 — Next");
    });
}

#[test]
fn fuzz_a_models_notes() {
    fuzz::run(&FILES, |words| {
        let notes = [words.to_owned()];
        if let Some((name, log)) = log_entry("k", words, words, "t1", TODAY, &notes, &notes) {
            assert!(crate::team::names::is_safe(&name[..20]) && !name.contains('/'));
            let entries = Kind::Log.entries(&log).into_iter().skip(1);
            let forces: Vec<_> = entries.map(|entry| entry.status).collect();
            assert_eq!(forces, [Status::Ordinary; 2]);
        }
        for term in query::terms(words) {
            assert_eq!(term.matches('"').count(), 2);
        }
    });
}
