//! Finding what a failed edit was probably aimed at.

use std::ops::Range;

use strsim::sorensen_dice as likeness;

use crate::sys::text::head;

/// How many of the old text's lines are looked for, and at how many places each.
const PROBES: usize = 3;
const PLACES: usize = 5;
const LEAST_LIKENESS: f64 = 0.4;
/// Comparing more of a line is slower and no more accurate.
const LINE_BYTES: usize = 200;

/// The run of `lines` that is most like `old`, if any is much like it.
pub fn lines_like(lines: &[&str], old: &str) -> Option<Range<usize>> {
    let short = |line: &&str| head(line.trim(), LINE_BYTES).to_owned();
    let wanted: Vec<_> = old.trim().lines().map(|line| short(&line)).collect();
    let lines: Vec<_> = lines.iter().map(short).collect();
    let mut probes: Vec<_> = wanted.iter().enumerate().collect();
    probes.sort_by_key(|(_, line)| std::cmp::Reverse(line.len()));
    let starts = probes.into_iter().take(PROBES).flat_map(|(offset, probe)| {
        let scores = lines.iter().map(|line| likeness(line, probe));
        let mut scored: Vec<_> = scores.enumerate().collect();
        scored.sort_by(|a, b| b.1.total_cmp(&a.1));
        let best = scored.into_iter().take(PLACES);
        best.map(move |(index, _)| index.saturating_sub(offset))
    });
    let scored = starts.map(|start| {
        let run = start..lines.len().min(start + wanted.len());
        let score = likeness(&lines[run.clone()].concat(), &wanted.concat());
        (score, run)
    });
    let best = scored.max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|(score, _)| *score >= LEAST_LIKENESS)
        .map(|(_, run)| run)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_similar_run_is_found_if_there_is_one() {
        let lines = [
            "fn sum(a) {",
            "  let total = 0;",
            "}",
            "fn mean(a) {",
            "  let total = sum(a);",
            "}",
        ];
        let cases = [
            ("fn mean(values) {\n let total = sum(values);", Some(3..5)),
            ("let totl = 0;", Some(1..2)),
            ("SELECT * FROM users", None),
        ];
        for (old, run) in cases {
            assert_eq!(lines_like(&lines, old), run, "{old}");
        }
    }
}
