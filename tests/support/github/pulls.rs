//! Pull requests: opening, reviewing and merging, with GitHub's refusals.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::Hub;
use super::issues::{Act, Item};

#[derive(Debug, Clone, Default)]
pub struct Pull {
    pub branch: String,
    pub base: String,
    pub head: String,
    pub draft: bool,
    pub merged: bool,
    pub queued: bool,
    pub reviews: Vec<Review>,
    /// Whether these two commits merge cleanly, once somebody has asked.
    merges: Option<((String, String), bool)>,
}

#[derive(Debug, Clone)]
pub struct Review {
    pub made: Act,
    /// `APPROVED`, `CHANGES_REQUESTED` or `COMMENTED`.
    pub state: &'static str,
    pub body: String,
    /// Path, line and remark.
    pub notes: Vec<(&'static str, u64, &'static str)>,
}

/// The issues that `text` closes when it reaches the default branch.
pub(super) fn closed_by(text: &str) -> Vec<u64> {
    static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
        let issue = r"(?:(?:acme/widgets)?#|gh-|https://\S+/acme/widgets/issues/)([0-9]+)";
        Regex::new(&format!(
            r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+{issue}"
        ))
        .unwrap()
    });
    let found = KEYWORD.captures_iter(text);
    found.map(|found| found[1].parse().unwrap()).collect()
}

impl Item {
    #[track_caller]
    pub fn pr(&self) -> &Pull {
        self.pull.as_ref().unwrap()
    }

    pub(super) fn pr_mut(&mut self) -> &mut Pull {
        self.pull.as_mut().unwrap()
    }
}

impl Hub {
    pub fn pulls(&self) -> impl DoubleEndedIterator<Item = &Item> {
        self.items.values().filter(|item| item.pull.is_some())
    }

    /// The pull requests, in any state, that close `issue`.
    pub fn pulls_for(&self, issue: u64) -> Vec<Item> {
        let closing = self
            .pulls()
            .filter(|item| closed_by(&item.body).contains(&issue));
        closing.cloned().collect()
    }

    /// The one pull request that closes `issue`.
    #[track_caller]
    pub fn pull_for(&self, issue: u64) -> Item {
        let mut pulls = self.pulls_for(issue);
        assert_eq!(
            pulls.len(),
            1,
            "pull requests for #{issue}:\n{}",
            self.conversation(issue)
        );
        pulls.remove(0)
    }

    pub fn open_pull(
        &mut self,
        by: &str,
        branch: &str,
        title: &str,
        body: &str,
    ) -> Result<u64, String> {
        let head = self.repository.tip(branch).ok_or("head is invalid")?;
        if self
            .pulls()
            .any(|item| item.open && item.pr().branch == branch)
        {
            return Err(format!("A pull request already exists for acme:{branch}."));
        }
        let base = self.default_branch.clone();
        if self.repository.contains(&base, &head) {
            return Err(format!("No commits between {base} and {branch}"));
        }
        let number = self.open_issue(by, title, body, &[]);
        let branch = branch.into();
        self.touch(by, number).0.pull = Some(Pull {
            branch,
            base,
            head,
            ..Pull::default()
        });
        Ok(number)
    }

    /// Pushes arrive through git, unannounced. Deleting a branch closes its pull request.
    pub(super) fn notice_pushes(&mut self) {
        let open = self.pulls().filter(|item| item.open);
        let moved: Vec<_> = open
            .map(|item| (item.number, self.repository.tip(&item.pr().branch)))
            .filter(|(number, tip)| tip.as_ref() != Some(&self.items[number].pr().head))
            .collect();
        for (number, tip) in moved {
            let item = self.touch("", number).0;
            match tip {
                Some(tip) => item.pr_mut().head = tip,
                None => item.open = false,
            }
        }
    }

    pub fn review(
        &mut self,
        by: &str,
        number: u64,
        state: &'static str,
        body: &str,
        notes: &[(&'static str, u64, &'static str)],
    ) {
        let (item, made) = self.touch(by, number);
        assert!(
            state == "COMMENTED" || item.author != by,
            "authors cannot judge their own work"
        );
        let (body, notes) = (body.into(), notes.into());
        item.pr_mut().reviews.push(Review {
            made,
            state,
            body,
            notes,
        });
    }

    /// `UNKNOWN` the first time that it is asked about a pair of commits.
    pub(super) fn mergeable(&mut self, number: u64) -> &'static str {
        let pair = (self.base_tip(), self.items[&number].pr().head.clone());
        let pull = self.items.get_mut(&number).unwrap().pr_mut();
        match &pull.merges {
            Some((known, true)) if *known == pair => "MERGEABLE",
            Some((known, false)) if *known == pair => "CONFLICTING",
            _ => {
                let clean = self.repository.merged_tree(&pair.0, &pair.1).is_some();
                pull.merges = Some((pair, clean));
                "UNKNOWN"
            }
        }
    }

    pub(super) fn review_decision(&self, pull: &Pull) -> Option<&'static str> {
        let verdicts = pull.reviews.iter();
        let latest: BTreeMap<_, _> = verdicts
            .filter(|review| review.state != "COMMENTED" && self.can_push(&review.made.by))
            .map(|review| (&review.made.by, review.state))
            .collect();
        match self.protection.approvals {
            0 => None,
            _ if latest.values().any(|state| *state != "APPROVED") => Some("CHANGES_REQUESTED"),
            needed if latest.len() < needed => Some("REVIEW_REQUIRED"),
            _ => Some("APPROVED"),
        }
    }

    pub(super) fn merge_state(&self, pull: &Pull) -> &'static str {
        if pull.draft {
            "DRAFT"
        } else if self
            .review_decision(pull)
            .is_some_and(|decision| decision != "APPROVED")
        {
            "BLOCKED"
        } else if self.protection.up_to_date && !self.repository.contains(&pull.head, &pull.base) {
            "BEHIND"
        } else {
            "CLEAN"
        }
    }

    /// Merges as an administrator may: over any rule, but not over a conflict.
    pub fn merge(&mut self, by: &str, number: u64, method: &str, message: &str) -> Option<String> {
        let item = self.items[&number].clone();
        let Pull { base, head, .. } = item.pr();
        let tree = self.repository.merged_tree(base, head)?;
        let before = self.base_tip();
        let merged = (method == "merge").then_some(head.as_str());
        let commit = self.repository.advance(base, &tree, merged, message);
        let said = self
            .repository
            .git(&["log", "--format=%B", &format!("{before}..{commit}")]);
        for issue in closed_by(&format!("{}\n{said}", item.body)) {
            if self.items.contains_key(&issue) {
                self.close(by, issue);
            }
        }
        let item = self.touch(by, number).0;
        (item.open, item.pr_mut().merged) = (false, true);
        Some(commit)
    }
}
