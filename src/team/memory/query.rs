//! Turning a person's words into full-text search terms.

use std::collections::HashSet;

use unicode_width::UnicodeWidthChar;

use crate::team::markdown::{is_among, words};

/// Enough for any issue; a pasted log is not searched to its end.
const MAX_TERMS: usize = 512;

const STOP_WORDS: &str = "a about after all also an and any are as at be been but by can could did \
    do does for from had has have how i if in into is it its me my no not of on or our please s \
    should so some t than that the their them then there these they this to us was we were what \
    when where which who why will with would you your";

/// Chinese, Japanese and Korean, where no space marks the end of a word.
fn is_wide(c: char) -> bool {
    c.width() == Some(2)
}

/// `text` as the index reads it: each wide character is a word.
pub fn searchable(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for c in text.chars() {
        if is_wide(c) {
            spaced.extend([' ', c, ' ']);
        } else {
            spaced.push(c);
        }
    }
    spaced
}

/// Distinct quoted terms, which FTS5 cannot take for its own syntax.
pub fn terms(query: &str) -> Vec<String> {
    let mut seen = HashSet::new();
    let words = words(query).filter(|word| !is_among(STOP_WORDS, word));
    let terms = words.flat_map(|word| phrases(&word));
    let distinct = terms.filter(|term| seen.insert(term.clone()));
    let quoted = distinct.map(|term| format!("\"{term}\""));
    quoted.take(MAX_TERMS).collect()
}

/// The word itself, or each pair of its wide characters and what lies between them.
fn phrases(word: &str) -> Vec<String> {
    let characters: Vec<char> = word.chars().collect();
    let runs = characters.chunk_by(|a, b| is_wide(*a) == is_wide(*b));
    let pieces = runs.flat_map(|run| run.windows(run.len().min(pair_or_all(run))));
    pieces
        .map(|piece| searchable(&piece.iter().collect::<String>()))
        .collect()
}

fn pair_or_all(run: &[char]) -> usize {
    if is_wide(run[0]) { 2 } else { run.len() }
}
