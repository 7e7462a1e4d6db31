//! Warnings about what could not be read, without repeats and at a bounded length.

use std::collections::HashSet;

/// A change of format would otherwise give a warning for every row.
const SHOWN: usize = 10;

/// The first few warnings about one source, and how many more there are.
pub fn abridged(source: &str, all: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    let mut all = all.into_iter().filter(|one| seen.insert(one.clone()));
    let mut shown: Vec<_> = all.by_ref().take(SHOWN).collect();
    let more = all.count();
    shown.extend((more > 0).then(|| format!("{more} more of {source} cannot be read")));
    shown
}
