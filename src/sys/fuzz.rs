//! Texts for testing a parser: samples of its syntax, edited at random.
//!
//! Every run tries the same few. `PROPTEST_CASES` asks for more, and `SQUAD_SEED` for others.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

/// What parsers tend to trip over, with `§` between.
const AWKWARD: &str = "\n§\r\n§\r§\n\n§\t§ §    §\0§\u{1b}§\u{a0}§\u{200b}§\u{feff}§\u{2028}§é§e\u{301}§İ§ß§\u{212a}§日本§🙂§\
    |§\\§`§```§~~§*§_§#§# §> §- §---§[§]§(§)§{§}§<§>§<!--§-->§&§;§:§,§.§..§/§@§\"§'§=§\
    0§-1§1e999§18446744073709551615§9999-12-31§null§[]§{}";

/// Fails, with the fewest edits that proptest finds, if `target` panics on any text.
pub fn run(seeds: &[&str], target: impl Fn(&str)) {
    seeds.iter().for_each(|seed| target(seed));
    let number = |name| Some(std::env::var(name).ok()?.parse::<u32>().unwrap());
    let mut config = super::seeded(number("PROPTEST_CASES").unwrap_or(100));
    config.rng_seed = RngSeed::Fixed(number("SQUAD_SEED").unwrap_or(1).into());
    let outcome = TestRunner::new(config).run(&edited(seeds), |text| {
        target(&text);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

fn edited(seeds: &[&str]) -> impl Strategy<Value = String> {
    let chars = |text: &str| text.chars().collect::<Vec<_>>();
    let seed = select(seeds.iter().copied().map(chars).collect::<Vec<_>>());
    let part_of_seed = (seed.clone(), any::<Index>(), 0..32usize).prop_map(|(seed, at, length)| {
        let start = at.index(seed.len() + 1);
        seed.into_iter().skip(start).take(length).collect()
    });
    let piece = prop_oneof![
        select(AWKWARD.split('§').map(chars).collect::<Vec<_>>()),
        part_of_seed
    ];
    // Many repeats of a piece make a long list, or deep nesting.
    let repeats = prop_oneof![100 => 0..3usize, 1 => 3..300usize];
    let removed = prop_oneof![Just(0), 1..16usize];
    let edits = prop::collection::vec((any::<Index>(), removed, piece, repeats), 1..8);
    (seed, edits).prop_map(|(mut text, edits)| {
        for (at, removed, piece, repeats) in edits {
            let start = at.index(text.len() + 1);
            text.splice(
                start..text.len().min(start + removed),
                piece.repeat(repeats),
            );
        }
        String::from_iter(text)
    })
}

#[test]
#[should_panic(expected = "minimal failing input")]
fn a_fault_that_no_seed_shows_is_found() {
    run(&["a seed"], |text| assert!(text.is_ascii()));
}
