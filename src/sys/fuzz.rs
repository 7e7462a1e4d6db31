//! A seeded mutation fuzzer for unit tests. It has no coverage feedback, so seeds must show the syntax.
//!
//! The everyday suite tries the same few inputs each time. With `SQUAD_FUZZ_SECONDS`, each target
//! runs for that long, and is also held to a time that grows in step with its input.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use fastrand::Rng;

const QUICK_CASES: usize = 100;
const MAX_CHARS: usize = 600;
/// One case in so many is a long repetition.
const LONG_EVERY: usize = 25;
const LONG_BYTES: usize = 6000;

/// What parsers tend to trip over, with `§` between.
const SPLINTERS: &str = "\n§\r\n§\r§\n\n§\t§ §    §\0§\u{1b}§\u{a0}§\u{200b}§\u{feff}§\u{2028}§é§e\u{301}§İ§ß§\u{212a}§日本§🙂§\
    |§\\§`§```§~~§*§_§#§# §> §- §---§[§]§(§)§{§}§<§>§<!--§-->§&§;§:§,§.§..§/§@§\"§'§=§\
    0§-1§1e999§18446744073709551615§9999-12-31§null§[]§{}";

thread_local! {
    /// `Some` while a target runs: the place and message of its panic.
    static CAUGHT: RefCell<Option<(String, String)>> = const { RefCell::new(None) };
}

/// Fails with the shortest input found for each place at which `target` panics.
pub fn run(seeds: &[&str], target: impl Fn(&str)) {
    let setting = |name| {
        std::env::var(name)
            .ok()
            .map(|it| it.parse::<f64>().unwrap())
    };
    let limit = setting("SQUAD_FUZZ_SECONDS").map(Duration::from_secs_f64);
    let mut mutator = Mutator {
        rng: Rng::with_seed(setting("SQUAD_SEED").unwrap_or(1.0) as u64),
        seeds: seeds.iter().map(|seed| seed.chars().collect()).collect(),
    };
    let (began, mut cases, mut findings) = (Instant::now(), 0, BTreeMap::new());
    while limit.map_or(cases < QUICK_CASES, |limit| began.elapsed() < limit) {
        cases += 1;
        let long = (cases % LONG_EVERY == 0).then(|| mutator.repetition());
        let input = match (&long, seeds.get(cases - 1)) {
            (Some(long), _) => long.of(LONG_BYTES),
            (None, Some(seed)) => (*seed).to_owned(),
            (None, None) => mutator.mutant(),
        };
        let clock = ThreadTime::now();
        if let Some((place, _)) = failure(&target, &input) {
            let describe = |place: &String| shrunk(&target, input, place);
            findings.entry(place).or_insert_with_key(describe);
        } else if let Some(long) = long.filter(|_| limit.is_some())
            && let Some(growth) = long.blow_up(&target, clock.elapsed())
        {
            findings.insert(format!("{long:?}"), growth);
        }
    }
    let name = std::thread::current().name().unwrap_or_default().to_owned();
    println!("{name}: {cases} cases, {} findings", findings.len());
    let lines = findings
        .iter()
        .map(|(place, what)| format!("{place}: {what}\n"));
    assert!(findings.is_empty(), "\n{}", lines.collect::<String>());
}

fn failure(target: &impl Fn(&str), input: &str) -> Option<(String, String)> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            let place = panic
                .location()
                .map(ToString::to_string)
                .unwrap_or_default();
            let message = panic.payload_as_str().unwrap_or_default();
            CAUGHT.with_borrow_mut(|caught| match caught {
                Some(caught) => *caught = (place, super::text::abridge(message, 300)),
                None => usual(panic),
            });
        }));
    });
    CAUGHT.set(Some(Default::default()));
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| target(input)));
    CAUGHT.take().filter(|_| outcome.is_err())
}

/// Takes ever smaller pieces out of `input` for as long as it fails at the same place.
fn shrunk(target: &impl Fn(&str), input: String, place: &str) -> String {
    let mut kept: Vec<char> = input.chars().collect();
    let (mut piece, mut tries) = (kept.len(), 0);
    while piece > 0 {
        let mut at = 0;
        while at + piece <= kept.len() && tries < 2000 {
            let rest = [&kept[..at], &kept[at + piece..]].concat();
            match failure(target, &String::from_iter(&rest)) {
                Some((found, _)) if found == place => kept = rest,
                _ => at += piece,
            }
            tries += 1;
        }
        piece /= 2;
    }
    let input = String::from_iter(kept);
    let (_, message) = failure(target, &input).unwrap_or_default();
    format!("{:?}: {message}", super::text::abridge(&input, 1000))
}

struct Mutator {
    rng: Rng,
    seeds: Vec<Vec<char>>,
}

impl Mutator {
    fn seed(&mut self) -> Vec<char> {
        self.seeds[self.rng.usize(..self.seeds.len())].clone()
    }

    fn span(&mut self, length: usize) -> std::ops::Range<usize> {
        let (start, most) = (self.rng.usize(..=length), 1 << self.rng.usize(..7));
        start..length.min(start + self.rng.usize(..=most))
    }

    fn piece(&mut self) -> Vec<char> {
        if self.rng.bool() {
            let splinter = self.rng.choice(SPLINTERS.split('§').collect::<Vec<_>>());
            return splinter.unwrap_or_default().chars().collect();
        }
        let seed = self.seed();
        seed[self.span(seed.len())].to_vec()
    }

    fn mutant(&mut self) -> String {
        let mut text = self.seed();
        for _ in 0..1 << self.rng.usize(..5) {
            let span = self.span(text.len());
            let (span, new) = match self.rng.usize(..6) {
                0 => (span, Vec::new()),
                1 => (span.clone(), text[span].repeat(2)),
                2 => (span, self.piece()),
                _ => (span.start..span.start, self.piece()),
            };
            text.splice(span, new);
        }
        text.iter().take(MAX_CHARS).collect()
    }

    fn repetition(&mut self) -> Repetition {
        let seed = self.seed();
        let (before, after) = seed.split_at(self.rng.usize(..=seed.len()));
        let opener = [self.piece(), self.piece()][..self.rng.usize(1..=2)].concat();
        Repetition {
            before: String::from_iter(before),
            opener: String::from_iter(opener),
            closer: String::from_iter(self.piece()),
            after: String::from_iter(after),
        }
    }
}

/// A seed with many openers and as many closers in it: a long list, or deep nesting.
#[derive(Debug)]
struct Repetition {
    before: String,
    opener: String,
    closer: String,
    after: String,
}

impl Repetition {
    fn of(&self, bytes: usize) -> String {
        let times = bytes / (self.opener.len() + self.closer.len()).max(1);
        let middle = self.opener.repeat(times) + &self.closer.repeat(times);
        format!("{}{middle}{}", self.before, self.after)
    }

    /// Eight times the input may take 24 times the processor time; a square would take 64.
    fn blow_up(&self, target: &impl Fn(&str), took: Duration) -> Option<String> {
        let time = |bytes| {
            let (input, clock) = (self.of(bytes), ThreadTime::now());
            failure(target, &input);
            clock.elapsed()
        };
        if took < Duration::from_millis(10) {
            return None;
        }
        let (small, large) = (time(LONG_BYTES), time(LONG_BYTES * 8));
        let grows = large > small * 24 && large > Duration::from_millis(500);
        grows.then(|| format!("{small:.0?}, and {large:.0?} for eight times as much"))
    }
}

#[test]
#[should_panic(expected = "\"<!--\": a comment")]
fn a_fault_is_found_and_shrunk() {
    run(&["a seed that has <!-- in it"], |text| {
        assert!(!text.contains("<!--"), "a comment")
    });
}
