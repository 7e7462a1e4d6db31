//! Noticing that a model is going round in circles.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use regex::regex;

/// A tool call together with its result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint(u64);

impl Fingerprint {
    pub fn of(tool: &str, arguments: &serde_json::Value, result: &str) -> Self {
        // Two test runs that differ only in how long they took count as the same result.
        let timings = regex!(
            r"(?i)\d[\d.]* ?(?:[mµn]?s|sec|seconds)\b|\d\d:\d\d:\d\d[\d.]*|duration_ms:? [\d.]+"
        );
        let mut hasher = DefaultHasher::new();
        (tool, arguments.to_string(), timings.replace_all(result, "")).hash(&mut hasher);
        Self(hasher.finish())
    }
}

/// How often each call has come since the last one that was new. So running the tests after each of
/// many edits is no repetition, and two calls that take turns are.
#[derive(Debug, Default)]
pub struct Repetition {
    seen: std::collections::HashSet<Fingerprint>,
    since_news: HashMap<Fingerprint, u32>,
}

impl Repetition {
    /// Records a call, and says how many times it has now come.
    pub fn count(&mut self, call: Fingerprint) -> u32 {
        if self.seen.insert(call) {
            self.since_news.clear();
        }
        let times = self.since_news.entry(call).or_default();
        *times += 1;
        *times
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn only_calls_that_bring_nothing_new_add_up() {
        let cases = [
            ("a a a", 3),
            ("a b a b a b", 3),
            ("test edit1 test edit2 test edit3 test", 1),
            ("a b c d a b c d", 2),
            ("took_0.51s took_0.6s took_12ms", 3),
            ("3_failed 2_failed 1_failed", 1),
        ];
        for (results, most) in cases {
            let mut repetition = Repetition::default();
            let count = |result| repetition.count(Fingerprint::of("bash", &Value::Null, result));
            let found = results.split(' ').map(count).max();
            assert_eq!(found, Some(most), "{results}");
        }
    }
}
