//! Applying an edit whose old text differs from the file's only in white space.
//!
//! The model's idea of the white space is then wrong, so the file's is kept: lines that the edit does
//! not change stay as they are, and the others are indented as the file is.

use std::ops::Range;

use diffy::{DiffOptions, Line};
use regex::regex;

type Span = Range<usize>;

/// The words and signs of `text`.
fn tokens(text: &str) -> Vec<Span> {
    regex!(r"\w+|\S")
        .find_iter(text)
        .map(|found| found.range())
        .collect()
}

/// For each place in `text` that matches `old`, the range to replace and what with.
pub fn changes(text: &str, old: &str, new: &str) -> Vec<(Span, String)> {
    let (wanted, present) = (tokens(old), tokens(text));
    let is_same = |(ours, theirs): (&Span, &Span)| text[ours.clone()] == old[theirs.clone()];
    let (mut changes, mut first) = (Vec::new(), 0);
    while !wanted.is_empty()
        && let Some(window) = present.get(first..first + wanted.len())
    {
        if window.iter().zip(&wanted).all(is_same) {
            let indents = Indents::learn(text, window, old, &wanted, new);
            changes.push(rewrite(text, window, old, new, &indents));
            first += wanted.len();
        } else {
            first += 1;
        }
    }
    changes
}

/// The white space before `offset`, if nothing else is before it on its line.
fn indent_before(text: &str, offset: usize) -> Option<&str> {
    let before = text[..offset].trim_end_matches([' ', '\t']);
    (before.is_empty() || before.ends_with('\n')).then(|| &text[before.len()..offset])
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// `found` are the tokens of `text` that match those of `old`.
fn rewrite(text: &str, found: &[Span], old: &str, new: &str, indents: &Indents) -> (Span, String) {
    let (start, mut end) = (found[0].start, found[found.len() - 1].end);
    let own_indent = indent_before(text, start);
    if new.trim().is_empty() {
        // Whole lines go with their line ending.
        let rest = regex!(r"^[ \t]*\n").find(&text[end..]);
        let lines = own_indent
            .zip(rest)
            .map(|(indent, rest)| start - indent.len()..end + rest.end());
        return (lines.unwrap_or(start..end), String::new());
    }
    let ([old_before, old_after], old) = without_blank_edges(old);
    let ([new_before, new_after], new) = without_blank_edges(new);
    let mut lines = vec![String::new(); new_before.saturating_sub(old_before)];
    let (mut used, mut kept_to) = (0, None::<(usize, usize)>);
    for (line, is_old, is_new) in compare(old, new) {
        let spans = &found[used..used + if is_old { tokens(&line).len() } else { 0 }];
        used += spans.len();
        match (spans, kept_to) {
            _ if !(is_old && is_new) => {
                if let Some((index, from)) = kept_to.take() {
                    let trailing = regex!(r"^([ \t]*)\n").captures(&text[from..]);
                    let trailing = trailing.map_or("", |found| found.extract::<1>().1[0]);
                    lines[index] += trailing;
                    end = end.max(from + trailing.len());
                }
                if is_new {
                    let is_first = lines.is_empty() && indent_of(&line) == indent_of(old);
                    let indent = own_indent.filter(|_| is_first);
                    lines.push(indents.apply(&line, indent));
                }
            }
            ([], _) => lines.push(String::new()),
            // Between two unchanged lines, the file has its own line breaks and blank lines.
            ([.., last], Some((index, from))) => {
                lines.truncate(index + 1);
                lines[index] += &text[from..last.end];
                kept_to = Some((index, last.end));
            }
            (_, None) => {
                let (first, last) = (spans[0].start, spans[spans.len() - 1].end);
                let code = &text[first..last];
                let indent = indent_before(text, first);
                lines.push(indents.apply(&format!("{}{code}", indent_of(&line)), indent));
                kept_to = Some((lines.len() - 1, last));
            }
        }
    }
    let replacement = lines.join("\n") + &"\n".repeat(new_after.saturating_sub(old_after));
    match own_indent {
        Some(indent) => (start - indent.len()..end, replacement),
        None => (
            start..end,
            replacement.trim_start_matches([' ', '\t']).into(),
        ),
    }
}

/// How many line breaks are before the first word and after the last, and the lines between.
fn without_blank_edges(text: &str) -> ([usize; 2], &str) {
    let blank = &text[..text.len() - text.trim_start().len()];
    let lines = text[blank.rfind('\n').map_or(0, |at| at + 1)..].trim_end();
    let edges = [blank, &text[text.trim_end().len()..]];
    (edges.map(|edge| edge.matches('\n').count()), lines)
}

/// Every line of both, in order, with whether it is in the old text and whether in the new.
fn compare(old: &str, new: &str) -> Vec<(String, bool, bool)> {
    if old == new {
        return old.lines().map(|line| (line.into(), true, true)).collect();
    }
    let (old, new) = (format!("{old}\n"), format!("{new}\n"));
    let mut options = DiffOptions::new();
    let patch = options.set_context_len(old.len()).create_patch(&old, &new);
    let lines = patch.hunks().iter().flat_map(|hunk| hunk.lines());
    let lines = lines.map(|line| match line {
        Line::Context(line) => (line, true, true),
        Line::Delete(line) => (line, true, false),
        Line::Insert(line) => (line, false, true),
    });
    lines
        .map(|(line, is_old, is_new)| (line.trim_end_matches('\n').into(), is_old, is_new))
        .collect()
}

/// How the model's indentation corresponds to the file's.
struct Indents<'a> {
    /// The model's indentation and the file's, for each line that starts alike in both.
    pairs: Vec<(&'a str, &'a str)>,
    /// One level, as the model writes it and as the file does.
    levels: [String; 2],
}

impl<'a> Indents<'a> {
    fn learn(text: &'a str, found: &[Span], old: &'a str, wanted: &[Span], new: &str) -> Self {
        let pair = |(theirs, ours): (&Span, &Span)| {
            indent_before(old, theirs.start).zip(indent_before(text, ours.start))
        };
        let mut pairs: Vec<_> = wanted.iter().zip(found).filter_map(pair).collect();
        // A model often starts at a line's first word, which says nothing of how it indents the rest.
        let starts_at_a_word =
            pair((&wanted[0], &found[0])).is_some_and(|(theirs, _)| theirs.is_empty());
        if starts_at_a_word && pairs.len() > 1 {
            pairs.remove(0);
        }
        let own_level = level_of(text).unwrap_or_else(|| "    ".into());
        let their_level = level_of(&format!("{old}\n{new}")).unwrap_or_else(|| own_level.clone());
        Self {
            pairs,
            levels: [their_level, own_level],
        }
    }

    /// `line` with the `known` indentation, or else the one that corresponds to its own.
    fn apply(&self, line: &str, known: Option<&str>) -> String {
        let (indent, code) = line.split_at(indent_of(line).len());
        let nearest = self
            .pairs
            .iter()
            .min_by_key(|(theirs, _)| theirs.len().abs_diff(indent.len()));
        let indent = match (known, nearest) {
            _ if code.is_empty() => String::new(),
            (Some(known), _) => known.into(),
            (None, None) => indent.into(),
            (None, Some((theirs, ours))) => {
                let [their_level, own_level] = &self.levels;
                let columns = theirs.len().abs_diff(indent.len());
                let levels = own_level.repeat(columns / their_level.len());
                if indent.len() >= theirs.len() {
                    format!("{ours}{levels}{}", " ".repeat(columns % their_level.len()))
                } else {
                    ours[..ours.len().saturating_sub(levels.len())].into()
                }
            }
        };
        indent + code
    }
}

/// The white space that a line most often adds to the indentation of the line before.
fn level_of(text: &str) -> Option<String> {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    let indents: Vec<_> = lines.map(indent_of).collect();
    let mut counts = std::collections::BTreeMap::<&str, usize>::new();
    for pair in indents.windows(2) {
        let step = pair[1].strip_prefix(pair[0]).unwrap_or_default();
        // One space lines up a comment.
        if !step.is_empty() && step != " " {
            *counts.entry(step).or_default() += 1;
        }
    }
    let commonest = counts.into_iter().rev().max_by_key(|(_, count)| *count);
    commonest.map(|(step, _)| step.into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn edit(text: &str, old: &str, new: &str) -> String {
        let [(range, replacement)] = &changes(text, old, new)[..] else {
            panic!("{old:?} is not in {text:?} once")
        };
        [&text[..range.start], replacement, &text[range.end..]].concat()
    }

    #[test]
    fn the_files_own_white_space_is_kept() {
        // Spaces for tabs, and a new level.
        let text = "f {\n\ta()\n\tb()\n}\n";
        let edited = edit(
            text,
            "    a()\n    b()\n",
            "    a()\n    if x {\n        b()\n    }\n",
        );
        assert_eq!(edited, "f {\n\ta()\n\tif x {\n\t\tb()\n\t}\n}\n");
        // The whole block written from the margin.
        let text = "def f():\n    if a:\n        b\n";
        let edited = edit(text, "if a:\n    b", "if a:\n    b\n    c\nd");
        assert_eq!(edited, "def f():\n    if a:\n        b\n        c\n    d\n");
        // Two spaces for four.
        let text = "a:\n    b:\n        c\n";
        let edited = edit(text, "  b:\n    c", "  b:\n    d:\n      e");
        assert_eq!(edited, "a:\n    b:\n        d:\n            e\n");
        // Only the first line lacks its indentation, and the file has spaces at a line's end.
        let edited = edit("x:\n  a  \n  b\n  c\n", "a\n  b\n  c", "a\n  b\n  z");
        assert_eq!(edited, "x:\n  a  \n  b\n  z\n");
        let edited = edit("a  \nb  c \nd\n", "a\nb c", "a\nz\nb c\ny");
        assert_eq!(edited, "a  \nz\nb  c \ny\nd\n");
        // A blank line that the model did not see.
        assert_eq!(edit("a\n\nb\nc\n", "a\nb\nc", "a\nb\nz"), "a\n\nb\nz\n");
        let edited = edit("let x = f( a,b ); // c\n", "f(a, b)", "g(a, b)");
        assert_eq!(edited, "let x = g(a, b); // c\n");
        let edited = edit("f(\n    a,\n    b\n)\nz\n", "f(a, b)\nz", "f(a, b)\ny");
        assert_eq!(edited, "f(\n    a,\n    b\n)\ny\n");
        assert_eq!(edit("a\n\tb  c\nd\n", "  b c\n", ""), "a\nd\n");
        assert_eq!(edit("\ta  b\nc\n", "a b\n", "a b\n\n"), "\ta  b\n\nc\n");
    }

    #[test]
    fn words_must_be_the_same_words() {
        for (text, old) in [("ab c", "a bc"), ("max + 1", "x +  1"), ("a", " \n")] {
            assert!(changes(text, old, "new").is_empty(), "{old:?} in {text:?}");
        }
    }

    proptest! {
        #![proptest_config(crate::sys::seeded(512))]

        #[test]
        fn the_result_has_exactly_the_new_words(
            words in prop::collection::vec(("[ab(é]", "[ \t\n]{1,3}", "[ \t\n]{1,3}"), 1..8),
            new in "[ab(é \t\n]{0,20}",
        ) {
            let [text, old]: [String; 2] = [
                words.iter().flat_map(|(word, gap, _)| [gap.as_str(), word]).collect(),
                words.iter().flat_map(|(word, _, gap)| [word.as_str(), gap]).collect(),
            ];
            let result = edit(&format!("<{text} >"), &old, &new);
            let bare = |text: &str| text.split_whitespace().collect::<String>();
            prop_assert_eq!(bare(&result), format!("<{}>", bare(&new)));
        }
    }
}
