//! The spans of one trace, and what they add up to.

use std::iter::Sum;

use serde::Serialize;

use super::span::Span;
use super::usage::Tally;
use super::waterfall::{self, Kind};
use crate::engine::Tokens;
use crate::sys::text;

#[derive(Debug)]
pub struct Trace {
    /// Never empty. Oldest first, with the root in front.
    pub spans: Vec<Span>,
}

/// A [`Tally`] as `traces` and `run` show it.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Usage {
    pub tokens: u64,
    /// Dollars, of the calls that have a price.
    pub cost: Option<f64>,
    /// Whether some call has no price.
    pub unpriced: bool,
}

impl Trace {
    pub(super) fn of(mut spans: Vec<Span>) -> Option<Self> {
        spans.sort_by_key(|span| (!span.is_root(), span.start));
        (!spans.is_empty()).then_some(Self { spans })
    }

    /// The oldest span, if the root was lost.
    pub fn root(&self) -> &Span {
        &self.spans[0]
    }

    pub fn usage(&self) -> Usage {
        Tally::sum(self.spans.iter().map(Span::tally)).into()
    }

    /// The root span's label, with the prompt if the trace is a single turn.
    pub fn subject(&self) -> String {
        let (kind, label) = waterfall::describe(self.root());
        let asked = self.spans.iter().find(|span| !span.prompt.is_empty());
        match asked.filter(|_| kind == Kind::Turn) {
            Some(span) => format!("{label}: {}", text::one_line(text::head(&span.prompt, 200))),
            None => label,
        }
    }
}

impl From<Tally> for Usage {
    fn from(tally: Tally) -> Self {
        let without_price = tally.unpriced + tally.unmeasured;
        Self {
            tokens: tally.tokens.total(),
            cost: (tally.calls > without_price).then_some(tally.usd),
            unpriced: without_price > 0,
        }
    }
}

impl FromIterator<(Tokens, Option<f64>)> for Usage {
    fn from_iter<I: IntoIterator<Item = (Tokens, Option<f64>)>>(calls: I) -> Self {
        let calls = calls.into_iter();
        Tally::sum(calls.map(|(tokens, cost)| Tally::of_call(tokens, cost))).into()
    }
}

impl Usage {
    pub fn price(&self) -> String {
        let dollars = |cost: f64| match cost > 0.0 && cost < 0.0001 {
            true => super::usage::dollars(cost),
            false => format!("${cost:.4}"),
        };
        match (self.cost, self.unpriced) {
            (Some(cost), false) => dollars(cost),
            (Some(cost), true) => format!("{} + unpriced", dollars(cost)),
            (None, true) => "unpriced".into(),
            (None, false) => "-".into(),
        }
    }
}
