//! The spans of one trace, and what they add up to.

use std::collections::HashMap;

use super::span::{CHAT, Span};
use crate::engine::Tokens;

#[derive(Debug)]
pub struct Trace {
    /// Never empty. Oldest first, with the root in front.
    pub spans: Vec<Span>,
}

#[derive(Debug, Default)]
pub struct Usage {
    pub tokens: u64,
    /// Dollars, of the calls that have a price.
    pub cost: Option<f64>,
    has_unpriced: bool,
}

impl Trace {
    /// Oldest first.
    pub(super) fn gather(spans: Vec<Span>) -> Vec<Self> {
        let mut by_id: HashMap<String, Vec<Span>> = HashMap::new();
        for span in spans {
            by_id.entry(span.trace_id.clone()).or_default().push(span);
        }
        let mut traces: Vec<_> = by_id.into_values().map(|spans| Self { spans }).collect();
        for trace in &mut traces {
            trace
                .spans
                .sort_by_key(|span| (!span.is_root(), span.start));
        }
        traces.sort_by_key(|trace| (trace.root().start, trace.root().trace_id.clone()));
        traces
    }

    /// The oldest span, if the root was lost.
    pub fn root(&self) -> &Span {
        &self.spans[0]
    }

    pub fn usage(&self) -> Usage {
        let calls = self.spans.iter().filter(|span| span.name == CHAT);
        calls.map(|span| (span.tokens(), span.cost)).collect()
    }

    /// The root's name, and its title or else its agent.
    pub fn subject(&self) -> String {
        let root = self.root();
        let name = root.name.trim_start_matches("squad-oc.");
        match ["squad.task.reference", "agent"]
            .iter()
            .find_map(|key| root.attributes.get(*key))
        {
            Some(detail) => format!("{name}: {detail}"),
            None => name.into(),
        }
    }
}

impl FromIterator<(Tokens, Option<f64>)> for Usage {
    fn from_iter<I: IntoIterator<Item = (Tokens, Option<f64>)>>(calls: I) -> Self {
        let mut usage = Self::default();
        for (tokens, cost) in calls {
            usage.tokens += tokens.total();
            match cost {
                Some(cost) => *usage.cost.get_or_insert(0.0) += cost,
                None => usage.has_unpriced = true,
            }
        }
        usage
    }
}

impl Usage {
    pub fn price(&self) -> String {
        match (self.cost, self.has_unpriced) {
            (Some(cost), false) => format!("${cost:.4}"),
            (Some(cost), true) => format!("${cost:.4} + unpriced"),
            (None, true) => "unpriced".into(),
            (None, false) => "-".into(),
        }
    }
}
