//! Whether a step goes on in its conversation after a failure. No I/O.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};

use crate::engine::{FailureKind, Fingerprint};
use crate::task::prompt::Nudge;

/// A longer wait is better spent on another model, and outlasts the provider's cache of the conversation.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(2);
/// For a provider that does not say how long. It doubles each time.
const FIRST_WAIT: SignedDuration = SignedDuration::from_secs(3);
const MAX_WAITS: u32 = 5;
/// An engine has retried an outage by itself before it reports one.
const MAX_OUTAGES: u32 = 2;
const MAX_NUDGES: u32 = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Next {
    /// Wait, and go on with the same model.
    Wait(SignedDuration),
    Nudge(Nudge),
    /// Pause this model until its limit lifts, and ask the next one.
    HandOver,
    GiveUp,
}

/// What has been tried since the model last made a new tool call.
#[derive(Debug, Default)]
pub struct Retries {
    waits: u32,
    nudges: u32,
    /// Every tool call of the step so far. Making one of them again is no progress.
    calls: HashSet<Fingerprint>,
    has_met_refresh: bool,
    was_in_a_loop: bool,
}

impl Retries {
    pub fn has_worked(&self) -> bool {
        !self.calls.is_empty()
    }

    pub fn note_call(&mut self, call: Fingerprint) {
        if self.calls.insert(call) {
            (self.waits, self.nudges) = (0, 0);
        }
    }

    pub fn after(&mut self, kind: FailureKind, now: Timestamp) -> Next {
        let guess = FIRST_WAIT * (1 << self.waits.min(MAX_WAITS));
        let next = match kind {
            FailureKind::Limited { until, is_quota } => {
                let stated =
                    until.map(|until| until.duration_since(now).max(SignedDuration::from_secs(1)));
                let wait = stated.or((!is_quota).then_some(guess));
                let wait = wait.filter(|wait| *wait <= LONGEST_WAIT && self.waits < MAX_WAITS);
                wait.map_or(Next::HandOver, Next::Wait)
            }
            // Only a conversation with work in it is worth holding the job for.
            FailureKind::Outage if self.has_worked() && self.waits < MAX_OUTAGES => {
                Next::Wait(guess)
            }
            FailureKind::TokenRefresh if !std::mem::replace(&mut self.has_met_refresh, true) => {
                Next::Wait(FIRST_WAIT)
            }
            FailureKind::EmptyReply if self.nudges < MAX_NUDGES => Next::Nudge(Nudge::Empty),
            FailureKind::CutShort if self.nudges < MAX_NUDGES => Next::Nudge(Nudge::CutShort),
            FailureKind::Looping { was_warned: false }
                if !std::mem::replace(&mut self.was_in_a_loop, true) =>
            {
                Next::Nudge(Nudge::Looping)
            }
            _ => Next::GiveUp,
        };
        match next {
            Next::Wait(_) => self.waits += 1,
            Next::Nudge(_) => self.nudges += 1,
            Next::HandOver => self.waits = 0,
            Next::GiveUp => {}
        }
        next
    }
}

#[cfg(test)]
mod tests {
    use FailureKind::*;

    use super::*;

    /// What comes of meeting `kind` again and again: seconds of waiting, `nudge`, and how it ends.
    /// `call` gives the tool call that each attempt makes first.
    fn course(kind: FailureKind, call: impl Fn(usize) -> Option<usize>) -> String {
        let (mut retries, mut steps) = (Retries::default(), Vec::new());
        while steps.len() < 7 {
            if let Some(number) = call(steps.len()) {
                retries.note_call(Fingerprint::of("bash", &number.into(), ""));
            }
            match retries.after(kind, Timestamp::UNIX_EPOCH) {
                Next::Wait(wait) => steps.push(wait.as_secs().to_string()),
                Next::Nudge(_) => steps.push("nudge".into()),
                end => return format!("{} {end:?}", steps.join(" ")).trim().into(),
            }
        }
        steps.join(" ")
    }

    #[test]
    fn each_failure_is_retried_only_as_far_as_that_can_help() {
        let limited = |seconds: Option<i64>, is_quota| Limited {
            until: seconds.map(|seconds| Timestamp::from_second(seconds).unwrap()),
            is_quota,
        };
        let cases = [
            (limited(Some(20), true), "20 20 20 20 20 HandOver"),
            (limited(Some(-5), false), "1 1 1 1 1 HandOver"),
            (limited(Some(3600), false), "HandOver"),
            (limited(None, false), "3 6 12 24 48 HandOver"),
            (limited(None, true), "HandOver"),
            (Outage, "3 6 GiveUp"),
            (TokenRefresh, "3 GiveUp"),
            (EmptyReply, "nudge nudge GiveUp"),
            (CutShort, "nudge nudge GiveUp"),
            (Looping { was_warned: true }, "GiveUp"),
            (Moderated, "GiveUp"),
        ];
        for (kind, expected) in cases {
            assert_eq!(course(kind, |_| Some(0)), expected, "{kind:?}");
        }
        assert_eq!(course(Outage, |_| None), "GiveUp");
        assert_eq!(course(limited(None, false), Some), "3 3 3 3 3 3 3");
        assert_eq!(course(Looping { was_warned: false }, Some), "nudge GiveUp");
    }
}
