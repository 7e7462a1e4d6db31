//! `routing.md`: who takes which work. A wrong choice costs a whole round, while no choice costs
//! one cheap question to the lead. So when two members fit about equally, none is chosen.

mod rules;
mod terms;

use std::collections::{BTreeMap, HashSet};

pub use rules::{Rules, target_column};

use super::Member;
use crate::sys::path_glob::PathGlob;
use rules::Rule;

/// For a whole keyword in the title. A keyword in the body, or part of one in the title, gets half.
const TITLE_POINTS: u32 = 2;
const PATH_POINTS: u32 = 5;

#[derive(Debug, Clone)]
pub struct Route {
    /// `None` when the rules do not settle it.
    pub member: Option<Member>,
    pub reason: String,
}

/// How well one member fits: for each matching word or path, its points and the text to show.
#[derive(Default)]
struct Score {
    evidence: BTreeMap<String, (u32, String)>,
    /// Whether any of it comes from a row that is not merely advisory.
    is_owner: bool,
    has_keyword: bool,
}

impl Score {
    fn add(&mut self, key: &str, points: u32, shown: &str) {
        let best = self.evidence.entry(key.to_owned()).or_default();
        if points > best.0 {
            *best = (points, shown.to_owned());
        }
    }

    fn points(&self) -> u32 {
        self.evidence.values().map(|(points, _)| points).sum()
    }

    fn summary(&self) -> String {
        let mut found: Vec<_> = self.evidence.values().collect();
        found.sort_by(|a, b| b.0.cmp(&a.0).then(a.1.cmp(&b.1)));
        found.dedup_by_key(|(_, shown)| shown.clone());
        found.truncate(4);
        let shown = found.iter().map(|(_, shown)| format!("\"{shown}\""));
        shown.collect::<Vec<_>>().join(", ")
    }

    fn for_member(&self, member: &Member) -> String {
        format!("{} ({})", member.name, self.summary())
    }

    fn add_words(&mut self, rule: &Rule, title: &HashSet<String>, all: &HashSet<String>) {
        for phrase in &rule.phrases {
            let is_in =
                |text: &HashSet<String>| phrase.stems.iter().all(|stem| text.contains(stem));
            let (in_title, in_all) = (is_in(title), is_in(all));
            for stem in &phrase.stems {
                if in_title {
                    self.add(stem, TITLE_POINTS, &phrase.text);
                } else if in_all || title.contains(stem) && terms::is_distinctive(stem) {
                    self.add(stem, 1, &phrase.text);
                } else {
                    continue;
                }
                self.is_owner |= !rule.is_advisory;
                self.has_keyword |= in_all;
            }
        }
    }
}

impl Rules<'_> {
    /// The first line of `text` counts as the title.
    pub fn route(&self, text: &str) -> Route {
        let open = |reason: String| Route {
            member: None,
            reason,
        };
        if self.rules.is_empty() {
            return open("routing.md has no rule that names a member".into());
        }
        let mut scores = self.scores(text);
        scores.sort_by_key(|(_, score)| std::cmp::Reverse(score.points()));
        match &scores[..] {
            [] => open("nothing in routing.md matches".into()),
            [(first, best), (second, next), ..] if best.points() * 2 < next.points() * 3 => {
                let (first, second) = (best.for_member(first), next.for_member(second));
                open(format!("routing.md fits both {first} and {second}"))
            }
            [(member, best), ..] if best.points() < TITLE_POINTS && !best.has_keyword => open(
                format!("routing.md only hints at {}", best.for_member(member)),
            ),
            [(member, best), ..] => Route {
                member: Some((*member).clone()),
                reason: format!("routing.md matches {}", best.summary()),
            },
        }
    }

    fn scores(&self, text: &str) -> Vec<(&Member, Score)> {
        let title = text.trim_start().lines().next().unwrap_or_default();
        let (title, all) = (terms::stems(title).collect(), terms::stems(text).collect());
        let mut scores: BTreeMap<&str, (&Member, Score)> = BTreeMap::new();
        for rule in &self.rules {
            let (_, score) = scores
                .entry(&rule.member.id)
                .or_insert((rule.member, Score::default()));
            score.add_words(rule, &title, &all);
        }
        for (path, pattern, member) in self.owners(&terms::paths(text)) {
            if let Some((_, score)) = scores.get_mut(member.id.as_str()) {
                score.add(&format!("/{path}"), PATH_POINTS, pattern);
                score.is_owner = true;
            }
        }
        scores
            .into_values()
            .filter(|(_, score)| score.is_owner)
            .collect()
    }

    /// For each path, the rows with the most specific pattern. Advisory rows count only if no other fits.
    fn owners(&self, paths: &[String]) -> Vec<(String, &str, &Member)> {
        let patterns = self.rules.iter().filter(|_| !paths.is_empty());
        let patterns =
            patterns.flat_map(|rule| rule.paths.iter().map(move |pattern| (rule, pattern)));
        let patterns: Vec<_> = patterns
            .filter_map(|(rule, pattern)| Some((rule, pattern, PathGlob::for_prose(pattern).ok()?)))
            .collect();
        let rank = |rule: &Rule, pattern: &str| (!rule.is_advisory, pattern.replace('*', "").len());
        let mut owners = Vec::new();
        for path in paths {
            let fitting = || patterns.iter().filter(|(_, _, globs)| globs.is_match(path));
            let best = fitting()
                .map(|(rule, pattern, _)| rank(rule, pattern))
                .max();
            let best = fitting().filter(|(rule, pattern, _)| Some(rank(rule, pattern)) == best);
            owners.extend(
                best.map(|(rule, pattern, _)| (path.clone(), pattern.as_str(), rule.member)),
            );
        }
        owners
    }
}
