//! What a watcher is asked to do.

use std::time::Duration;

use jiff::civil::Time;

use super::Backend;
use crate::github::Label;

const TRIGGER: &str = "squad";

pub struct Options {
    pub execute: bool,
    pub once: bool,
    pub auto_merge: bool,
    pub force: bool,
    pub retry_label: String,
    pub scope: Scope,
    pub interval: Duration,
    pub quiet: Option<Window>,
    pub backend: Backend,
    pub client: crate::workspace::RunOptions,
}

/// Which issues are new work. With nothing set, those labelled `squad` or `squad:<member>`.
pub struct Scope {
    /// An issue must have all of them.
    pub labels: Vec<String>,
    pub project: Option<u32>,
    pub column: Option<String>,
    pub issues: Vec<u64>,
}

/// Local times of day, from the first up to the second.
#[derive(Debug, Clone, Copy)]
pub struct Window(pub Time, pub Time);

/// The member that a `squad:<member>` label names.
pub fn member_in(label: &str) -> Option<&str> {
    let (prefix, member) = label.split_once(':')?;
    prefix.eq_ignore_ascii_case(TRIGGER).then(|| member.trim())
}

pub fn label_for(member: &str) -> String {
    format!("{TRIGGER}:{member}")
}

impl Scope {
    /// Whether applying `label` asks for the issue to be worked.
    pub fn is_trigger(&self, label: &str) -> bool {
        if self.labels.is_empty() {
            label.eq_ignore_ascii_case(TRIGGER) || member_in(label).is_some()
        } else {
            self.labels
                .iter()
                .any(|wanted| wanted.to_lowercase() == label.to_lowercase())
        }
    }

    /// The label to tell a maintainer to apply.
    pub fn trigger(&self) -> &str {
        self.labels.first().map_or(TRIGGER, String::as_str)
    }

    pub fn is_default(&self) -> bool {
        self.labels.is_empty() && self.project.is_none() && self.issues.is_empty()
    }

    /// Whether the number and labels fit. The board is the caller's to check.
    pub fn admits(&self, number: u64, labels: &[Label]) -> bool {
        let has = |wanted: &String| {
            labels
                .iter()
                .any(|label| label.name.to_lowercase() == wanted.to_lowercase())
        };
        self.reaches(number)
            && self.labels.iter().all(has)
            && (!self.is_default() || labels.iter().any(|label| self.is_trigger(&label.name)))
    }

    pub fn takes_from(&self, column: &str) -> bool {
        let wanted = self.column.as_ref();
        wanted.is_none_or(|wanted| wanted.trim().to_lowercase() == column.to_lowercase())
    }

    /// Whether work already begun on the issue is this watcher's to go on with.
    pub fn reaches(&self, number: u64) -> bool {
        self.issues.is_empty() || self.issues.contains(&number)
    }
}

impl Window {
    /// It goes by the clock on the wall, so a change of clocks needs no arithmetic.
    pub fn contains(self, time: Time) -> bool {
        let Self(start, end) = self;
        if start <= end {
            (start..end).contains(&time)
        } else {
            !(end..start).contains(&time)
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::time;

    use super::*;

    #[test]
    fn a_window_may_cross_midnight_and_excludes_its_end() {
        let at = |hour| time(hour, 0, 0, 0);
        let hours = |start, end| {
            (0..24)
                .filter(|hour| Window(at(start), at(end)).contains(at(*hour)))
                .collect::<Vec<_>>()
        };
        assert_eq!(hours(22, 2), [0, 1, 22, 23]);
        assert_eq!(hours(1, 3), [1, 2]);
        assert_eq!(hours(5, 5), [0; 0]);
    }
}
