//! The spans of one trace, and what they add up to.

use std::iter::Sum;
use std::ops::AddAssign;

use serde::Serialize;

use super::span::{CHAT, Span, Status};
use super::waterfall::{self, Kind};
use crate::engine::Tokens;
use crate::sys::text;

#[derive(Debug)]
pub struct Trace {
    /// Never empty. Oldest first, with the root in front.
    pub spans: Vec<Span>,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Usage {
    pub tokens: u64,
    /// Dollars, of the calls that have a price.
    pub cost: Option<f64>,
    /// Whether some call has none.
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
        self.spans.iter().map(Usage::of).sum()
    }

    /// What the root is, and for a single turn what was asked.
    pub fn subject(&self) -> String {
        let (kind, label) = waterfall::describe(self.root());
        let asked = self.spans.iter().find(|span| !span.prompt.is_empty());
        match asked.filter(|_| kind == Kind::Turn) {
            Some(span) => format!("{label}: {}", text::one_line(text::head(&span.prompt, 200))),
            None => label,
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.tokens = self.tokens.saturating_add(more.tokens);
        self.unpriced |= more.unpriced;
        if let Some(cost) = more.cost {
            *self.cost.get_or_insert(0.0) += cost;
        }
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut total = Self::default();
        parts.for_each(|part| total += part);
        total
    }
}

impl FromIterator<(Tokens, Option<f64>)> for Usage {
    fn from_iter<I: IntoIterator<Item = (Tokens, Option<f64>)>>(calls: I) -> Self {
        let of_call = |(tokens, cost): (Tokens, Option<f64>)| Self {
            tokens: tokens.total(),
            cost,
            unpriced: cost.is_none(),
        };
        calls.into_iter().map(of_call).sum()
    }
}

impl Usage {
    /// A call that failed before it used a token lacks no price.
    pub fn of(span: &Span) -> Self {
        let used_nothing = span.status == Status::Error && span.tokens().total() == 0;
        let counts = span.name == CHAT && !(used_nothing && span.cost.is_none());
        Self::from_iter(counts.then(|| (span.tokens(), span.cost)))
    }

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
