//! The things that can happen to a task.

use super::report::WorkReport;
use super::{Act, Applied, Assignment, CheckRun, Hold, Plan, Review, Spend, Step};
use crate::git::Revision;
use crate::settings::Tier;

#[derive(Debug, Clone)]
pub enum Event {
    /// The runner's intent, recorded before it acts.
    Started(Step),
    /// The step ended without a result, and will be repeated.
    Interrupted,
    /// Also hands the task to another member or tier.
    Routed {
        member: String,
        tier: Tier,
        reason: String,
    },
    /// A prompt is about to be sent.
    Asked(super::ModelUse),
    Spent(Spend),
    /// Partial work was kept. It costs no round.
    Saved(Revision),
    Worked(Round),
    /// The result of a read-only task.
    Reported {
        text: String,
        plan: Option<Plan>,
    },
    /// A colleague's answer to the question, or none if it is for the user.
    Consulted {
        answer: Option<String>,
    },
    Checked(CheckRun),
    Reviewed(Review),
    Held(Hold),
    /// What it waited for has come.
    Resumed,
    /// A person's retry, answer or review: a new allowance of rounds, and work if they said anything.
    Granted {
        note: Option<String>,
    },
    /// The repository's own CI failed on the head. It costs a round.
    CiFailed {
        name: String,
        log: String,
    },
    /// The base moved, or a person pushed, and that was merged in.
    Moved {
        /// Given if a local task now stands on something else.
        root: Option<Ancestry>,
        base: Revision,
        head: Option<Revision>,
        parents: Vec<String>,
        /// The task's own diff is what it was.
        same_change: bool,
        conflicts: Vec<String>,
    },
    /// `commit` is on the remote branch, so later rounds build on it.
    Published {
        commit: String,
    },
    PullRequest(u64),
    /// It is in the user's files.
    Applied(Applied),
    /// It was taken out of them again.
    Unapplied,
    Cleaned,
    /// A window is to work it, on these terms.
    Assigned(Assignment),
    /// An act that brings nothing with it: all but the next two.
    Acted {
        window: String,
        act: Act,
    },
    Delivered {
        window: String,
        round: Round,
    },
    /// A window's verdict.
    Judged(Review),
    /// The files in its window's checkout are now these. After a delivery, that voids its proof.
    Edited {
        window: String,
        head: Revision,
    },
}

impl Event {
    /// The window that causes it, and how.
    pub fn act(&self) -> Option<(&str, Act)> {
        match self {
            Self::Acted { window, act } => Some((window, *act)),
            Self::Delivered { window, .. } => Some((window, Act::Deliver)),
            Self::Judged(review) => Some((&review.reviewer, Act::Review)),
            _ => None,
        }
    }
}

/// How a round of work ended.
#[derive(Debug, Clone)]
pub struct Round {
    pub head: Revision,
    pub report: WorkReport,
    /// Why the member did not finish.
    pub failure: Option<String>,
}

/// See [`super::Task::root`] and [`super::Task::gathered`].
#[derive(Debug, Clone)]
pub struct Ancestry {
    pub root: Revision,
    pub gathered: std::collections::BTreeMap<super::TaskId, u32>,
}
