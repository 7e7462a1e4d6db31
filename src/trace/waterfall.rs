//! A trace laid out in time, each span under its parent.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Serialize;

use super::span::{AGENT, CHAT, ERROR_MESSAGE, SESSION, Status, TOOL, TOOL_NAME};
use super::usage::Tally;
use super::{Span, Trace, Usage};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Waterfall {
    pub trace: String,
    pub start: Timestamp,
    pub length_ms: u64,
    /// Each row is followed by its children, oldest first.
    pub rows: Vec<Row>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub depth: usize,
    pub kind: Kind,
    pub label: String,
    pub offset_ms: u64,
    pub length_ms: u64,
    pub failed: bool,
    pub error: Option<String>,
    /// Of this row and all below it.
    #[serde(flatten)]
    pub usage: Usage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Task,
    Turn,
    Step,
    Agent,
    Model,
    Tool,
}

impl Trace {
    pub fn waterfall(&self) -> Waterfall {
        let starts = self.spans.iter().map(|span| span.start);
        let start = starts.fold(self.root().start, Ord::min);
        let rows = rows_with_totals(&Vec::from_iter(self.in_tree_order()), start);
        let ends = rows.iter().map(|row| row.offset_ms + row.length_ms);
        Waterfall {
            trace: self.root().trace_id.clone(),
            start,
            length_ms: ends.max().unwrap_or_default(),
            rows,
        }
    }

    /// A span whose parent is not written yet, or is lost, goes under the root.
    fn in_tree_order(&self) -> impl Iterator<Item = (&Span, usize)> {
        let numbered = || self.spans.iter().enumerate();
        let by_id: HashMap<_, _> = numbered().map(|(n, span)| (&span.span_id, n)).collect();
        let mut children = vec![Vec::new(); self.spans.len()];
        for (n, span) in numbered().skip(1) {
            children[by_id.get(&span.parent_span_id).copied().unwrap_or(0)].push(n);
        }
        // The stack starts with every span, so that spans in a cycle of parents are shown too.
        let all = (0..self.spans.len()).rev();
        let mut stack: Vec<_> = all.map(|n| (n, n.min(1))).collect();
        let mut shown = vec![false; self.spans.len()];
        std::iter::from_fn(move || {
            let (n, depth) = std::iter::from_fn(|| stack.pop()).find(|(n, _)| !shown[*n])?;
            shown[n] = true;
            stack.extend(children[n].iter().rev().map(|child| (*child, depth + 1)));
            Some((&self.spans[n], depth))
        })
    }
}

/// `spans` are in tree order, each with its depth.
fn rows_with_totals(spans: &[(&Span, usize)], origin: Timestamp) -> Vec<Row> {
    // Going backwards, children come before their parent. This holds their totals by depth.
    let mut totals = vec![Tally::default(); spans.len() + 1];
    let mut rows = Vec::new();
    for &(span, depth) in spans.iter().rev() {
        let mut total = span.tally();
        total.add(&std::mem::take(&mut totals[depth + 1]));
        totals[depth].add(&total);
        let mut row = Row::new(span, depth, origin);
        row.usage = total.into();
        rows.push(row);
    }
    rows.reverse();
    rows
}

impl Row {
    /// With the span's own usage alone.
    pub fn new(span: &Span, depth: usize, origin: Timestamp) -> Self {
        let between = |from, to: Timestamp| to.duration_since(from).as_millis().max(0) as u64;
        let (kind, label) = describe(span);
        Self {
            depth,
            kind,
            label,
            offset_ms: between(origin, span.start),
            length_ms: between(span.start, span.end),
            failed: span.status == Status::Error,
            error: span.attributes.get(ERROR_MESSAGE).cloned(),
            usage: span.tally().into(),
        }
    }
}

/// A span's kind, and a few words for it.
pub(super) fn describe(span: &Span) -> (Kind, String) {
    let first_of = |keys: &[&str]| keys.iter().find_map(|key| span.attributes.get(*key));
    let name = span.name.trim_start_matches("squad-oc.");
    let who = first_of(&[AGENT, "squad.window"]);
    let (kind, name, detail) = match span.name.as_str() {
        CHAT => (Kind::Model, "chat", Some(&span.model)),
        TOOL => (Kind::Tool, "tool", first_of(&[TOOL_NAME])),
        "squad-oc.task" => (Kind::Task, name, first_of(&["squad.task.reference"])),
        _ if span.is_root() => (Kind::Turn, name, who),
        SESSION => (Kind::Agent, "subagent", who),
        _ => (Kind::Step, name.trim_start_matches("step."), who),
    };
    match detail.filter(|detail| !detail.is_empty()) {
        Some(detail) => (kind, format!("{name}: {detail}")),
        None => (kind, name.into()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::sys::seeded(128))]

        #[test]
        fn whatever_the_parents_each_span_is_shown_and_counted_once(
            parents in prop::collection::vec(0..14_usize, 1..12),
        ) {
            let spans = parents.iter().enumerate().map(|(n, parent)| Span {
                name: CHAT.into(),
                span_id: n.to_string(),
                parent_span_id: if *parent == 13 { String::new() } else { parent.to_string() },
                input_tokens: 1 << n,
                ..Span::default()
            });
            let rows = Trace::of(spans.collect()).unwrap().waterfall().rows;
            prop_assert_eq!(rows.len(), parents.len());
            prop_assert_eq!(rows[0].usage.tokens, (1 << parents.len()) - 1);
            prop_assert!(rows.windows(2).all(|pair| (1..=pair[0].depth + 1).contains(&pair[1].depth)));
        }
    }

    #[test]
    fn fuzz_span_lines() {
        let seed = r#"{"name":"gen_ai.chat","traceId":"t","spanId":"a","parentSpanId":"b","start":"2026-01-01T00:00:00Z","end":"9999-12-30T00:00:00Z","inputTokens":18446744073709551615,"outputTokens":1,"cost":0.1}
{"name":"squad-oc.task","traceId":"t","spanId":"b","start":"0001-01-01T00:00:00Z","end":"0001-01-01T00:00:00Z","status":"ERROR","attributes":null}"#;
        crate::sys::fuzz::run(&[seed], |file| {
            let spans = file.lines().flat_map(serde_json::from_str::<Span>);
            if let Some(trace) = Trace::of(spans.collect()) {
                let rows = trace.waterfall().rows;
                assert_eq!(rows.len(), trace.spans.len());
                assert_eq!(rows[0].usage.tokens, trace.usage().tokens);
            }
        });
    }
}
