//! The one way to add up model calls. It never mistakes an unknown figure for zero.

use serde::{Deserialize, Serialize};

use crate::engine::Tokens;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub calls: u32,
    /// Calls whose tokens are known and whose price is not.
    pub unpriced: u32,
    /// Calls, or whole steps, of which nothing is known but that they happened.
    pub unmeasured: u32,
    pub tokens: Tokens,
    /// Of the calls that have a price.
    pub usd: f64,
}

impl Tally {
    pub fn of_call(tokens: Tokens, cost: Option<f64>) -> Self {
        Self {
            calls: 1,
            unpriced: cost.is_none().into(),
            unmeasured: 0,
            tokens,
            usd: cost.unwrap_or_default(),
        }
    }

    pub fn of_unmeasured() -> Self {
        Self {
            calls: 1,
            unmeasured: 1,
            ..Self::default()
        }
    }

    pub fn add(&mut self, more: &Self) {
        self.calls += more.calls;
        self.unpriced += more.unpriced;
        self.unmeasured += more.unmeasured;
        self.tokens = self.tokens.join(more.tokens, u64::saturating_add);
        self.usd += more.usd;
    }

    /// `None` if there were calls and none was measured.
    pub fn measured(&self) -> Option<Tokens> {
        (self.calls == 0 || self.calls > self.unmeasured).then_some(self.tokens)
    }

    /// `None` if some cost is unknown and none is known.
    pub fn cost(&self) -> Option<f64> {
        (self.usd > 0.0 || self.unpriced + self.unmeasured == 0).then_some(self.usd)
    }

    /// Such as `$1.20`, `$1.20 + unpriced` or `unmeasured`.
    pub fn price(&self) -> String {
        let unknown = [(self.unpriced, "unpriced"), (self.unmeasured, "unmeasured")];
        let unknown = unknown.into_iter().filter(|(calls, _)| *calls > 0);
        let mut parts = Vec::from_iter(self.cost().map(dollars));
        parts.extend(unknown.map(|(_, word)| word.into()));
        parts.join(" + ")
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut total = Self::default();
        parts.for_each(|part| total.add(&part));
        total
    }
}

/// With enough digits that no cost is rounded to nothing.
pub fn dollars(usd: f64) -> String {
    match usd {
        0.0 | 0.1.. => format!("${usd:.2}"),
        0.0001.. => format!("${usd:.4}"),
        _ => "<$0.0001".into(),
    }
}
