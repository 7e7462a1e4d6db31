//! Adding up the calls of one session or log file, by local day, agent and model.

use std::collections::HashMap;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::{Tally, hash};
use crate::engine::Tokens;
use crate::error::Error;

/// A count above this in one call is damage, and would overflow a total.
const MAX_TOKENS: u64 = 1 << 32;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Part {
    pub fingerprint: u64,
    /// The fingerprints of the parts that counted calls of which this one has copies.
    pub relies_on: Vec<u64>,
    pub conversation: String,
    pub title: String,
    pub sums: Vec<Sum>,
    /// What could not be read. It is cached too, so that each report repeats it.
    pub problems: Vec<String>,
    /// Whether reading it failed in a way that may pass while its fingerprint stays the same.
    pub has_failed: bool,
}

impl Part {
    pub fn fail(&mut self, error: &Error) {
        self.problems.push(error.to_string());
        self.has_failed = true;
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Sum {
    /// Set on a single call that other parts may hold a copy of.
    pub identity: Option<std::num::NonZeroU64>,
    /// This call is a copy, so it counts only if the original is gone.
    pub is_copy: bool,
    /// A key of [`Callers`].
    pub caller: u64,
    /// When its first and last calls were made, in milliseconds.
    pub first: i64,
    pub last: i64,
    pub tally: Tally,
}

/// Names are kept once, under their hash.
pub type Callers = HashMap<u64, Caller>;

#[derive(Debug, Serialize, Deserialize)]
pub struct Caller {
    pub agent: String,
    /// As `provider/id`.
    pub model: String,
}

#[derive(Default)]
pub struct Call<'a> {
    pub identity: Option<u64>,
    pub is_copy: bool,
    pub at: i64,
    pub agent: &'a str,
    pub provider: &'a str,
    pub model: &'a str,
    /// `None` if its record cannot be read.
    pub tokens: Option<Tokens>,
    pub cost: Option<f64>,
}

pub struct Adder {
    pub callers: Callers,
    pub part: Part,
    zone: TimeZone,
    since: i64,
    /// The day of the latest call, and where its sums begin.
    today: Option<(Date, usize)>,
}

impl Adder {
    /// Leaves out calls made before `since`.
    pub fn new(since: i64) -> Self {
        Self {
            callers: Callers::new(),
            part: Part::default(),
            zone: TimeZone::system(),
            since,
            today: None,
        }
    }

    /// A call that failed before it used a token is not counted.
    pub fn add(&mut self, call: &Call) {
        let tally = match call.tokens {
            None => Tally::of_unmeasured(),
            Some(tokens) if tokens == Tokens::default() && call.cost.is_none() => return,
            Some(tokens) => {
                Tally::of_call(tokens.join(tokens, |n, _| n.min(MAX_TOKENS)), call.cost)
            }
        };
        let Ok(at) = Timestamp::from_millisecond(call.at) else {
            return;
        };
        if call.at < self.since {
            return;
        }
        let caller = hash((call.agent, call.provider, call.model));
        let (day, sums) = (self.zone.to_datetime(at).date(), &mut self.part.sums);
        self.today = self.today.filter(|(today, _)| *today == day);
        let (_, start) = *self.today.get_or_insert((day, sums.len()));
        if call.identity.is_none()
            && let Some(sum) = sums[start..].iter_mut().find(|sum| sum.caller == caller)
        {
            (sum.first, sum.last) = (sum.first.min(call.at), sum.last.max(call.at));
            return sum.tally.add(&tally);
        }
        sums.push(Sum {
            identity: call.identity.and_then(std::num::NonZeroU64::new),
            is_copy: call.is_copy,
            caller,
            first: call.at,
            last: call.at,
            tally,
        });
        self.callers.entry(caller).or_insert_with(|| Caller {
            agent: call.agent.into(),
            model: format!("{}/{}", call.provider, call.model),
        });
    }

    /// Gives the part so far, and begins another.
    pub fn finish(&mut self, fingerprint: u64) -> Part {
        self.today = None;
        self.part.fingerprint = fingerprint;
        self.part.sums.shrink_to_fit();
        std::mem::take(&mut self.part)
    }
}
