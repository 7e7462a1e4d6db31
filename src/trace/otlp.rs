//! Spans as OTLP, named by OpenTelemetry's conventions for generative AI. No message text goes in.

use std::path::Path;

use jiff::Timestamp;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{
    AnyValue, ArrayValue, InstrumentationScope, KeyValue,
};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1 as wire;
use wire::span::SpanKind;
use wire::status::StatusCode;

use super::Trace;
use super::span::{CHAT, ERROR_MESSAGE, FINISH_REASON, Span, Status, TOOL, TOOL_NAME};
use crate::error::Result;
use crate::sys::files;

const SERVICE: &str = "squad-oc";
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn document(traces: &[Trace]) -> wire::TracesData {
    let spans = traces.iter().flat_map(|trace| &trace.spans);
    let scope = wire::ScopeSpans {
        scope: Some(InstrumentationScope {
            name: SERVICE.into(),
            version: VERSION.into(),
            ..Default::default()
        }),
        spans: spans.map(convert).collect(),
        ..Default::default()
    };
    let mut service = Attributes::default();
    service.text("service.name", SERVICE);
    service.text("service.version", VERSION);
    let resource_spans = vec![wire::ResourceSpans {
        resource: Some(Resource {
            attributes: service.0,
            ..Default::default()
        }),
        scope_spans: vec![scope],
        ..Default::default()
    }];
    wire::TracesData { resource_spans }
}

/// Whether an export may be written to `path`: nothing is there, or an earlier export.
pub fn may_replace(path: &Path) -> Result<bool> {
    match path.metadata() {
        Ok(found) if found.is_file() => {
            let head = files::read_head(path, 256)?;
            Ok(head.is_empty() || head.contains("\"resourceSpans\""))
        }
        found => Ok(found.is_err()),
    }
}

fn convert(span: &Span) -> wire::Span {
    let mut attributes = Attributes::default();
    let name = match operation(span) {
        Some((operation, key, subject)) => {
            attributes.text("gen_ai.operation.name", operation);
            attributes.text(key, subject);
            format!("{operation} {subject}").trim_end().into()
        }
        None => span.name.clone(),
    };
    attributes.describe(span);
    let code = match span.status {
        Status::Ok => StatusCode::Ok,
        Status::Error => StatusCode::Error,
    };
    let kind = if span.name == CHAT {
        SpanKind::Client
    } else {
        SpanKind::Internal
    };
    let bytes = |id: &str| hex::decode(id).unwrap_or_default();
    let nanoseconds = |time: Timestamp| u64::try_from(time.as_nanosecond()).unwrap_or(0);
    wire::Span {
        trace_id: bytes(&span.trace_id),
        span_id: bytes(&span.span_id),
        parent_span_id: bytes(&span.parent_span_id),
        name,
        kind: kind.into(),
        start_time_unix_nano: nanoseconds(span.start),
        end_time_unix_nano: nanoseconds(span.end),
        attributes: attributes.0,
        status: Some(wire::Status {
            code: code.into(),
            ..Default::default()
        }),
        ..Default::default()
    }
}

/// The conventional operation, the attribute that names its subject, and that subject.
fn operation(span: &Span) -> Option<(&'static str, &'static str, &str)> {
    let attribute = |key| span.attributes.get(key).map(String::as_str);
    match (span.name.as_str(), attribute("agent")) {
        (CHAT, _) => Some(("chat", "gen_ai.request.model", &span.model)),
        (TOOL, _) => Some(("execute_tool", TOOL_NAME, attribute(TOOL_NAME)?)),
        (_, Some(agent)) => Some(("invoke_agent", "gen_ai.agent.name", agent)),
        (name, None) if span.is_root() => Some(("invoke_workflow", "gen_ai.workflow.name", name)),
        _ => None,
    }
}

#[derive(Default)]
struct Attributes(Vec<KeyValue>);

impl Attributes {
    /// The first value given for a key stands.
    fn set(&mut self, key: &str, value: Value) {
        if self.0.iter().all(|known| known.key != key) {
            let (key, value) = (key.into(), Some(AnyValue { value: Some(value) }));
            self.0.push(KeyValue {
                key,
                value,
                ..Default::default()
            });
        }
    }

    fn text(&mut self, key: &str, text: &str) {
        if !text.is_empty() {
            self.set(key, Value::StringValue(text.into()));
        }
    }

    fn describe(&mut self, span: &Span) {
        self.text("squad.span", &span.name);
        self.text("session.id", &span.session_id);
        self.text("gen_ai.conversation.id", &span.session_id);
        self.text("gen_ai.agent.name", &span.agent);
        self.text("gen_ai.provider.name", &span.provider);
        if span.name == CHAT {
            self.count_usage(span);
        }
        if span.status == Status::Error {
            self.text("error.type", "_OTHER");
        }
        for (key, text) in &span.attributes {
            match key.as_str() {
                // It may quote a model.
                ERROR_MESSAGE => {}
                FINISH_REASON => {
                    let value = Some(Value::StringValue(text.clone()));
                    let reasons = ArrayValue {
                        values: vec![AnyValue { value }],
                    };
                    self.set("gen_ai.response.finish_reasons", Value::ArrayValue(reasons));
                }
                _ => self.text(key, text),
            }
        }
    }

    /// Here, unlike in the file, input includes the cache and output includes reasoning.
    fn count_usage(&mut self, span: &Span) {
        let tokens = span.tokens();
        for (name, count) in [
            (
                "input_tokens",
                tokens.input + tokens.cache_read + tokens.cache_write,
            ),
            ("output_tokens", tokens.output + tokens.reasoning),
            ("reasoning.output_tokens", tokens.reasoning),
            ("cache_read.input_tokens", tokens.cache_read),
            ("cache_write.input_tokens", tokens.cache_write),
        ] {
            let count = Value::IntValue(count.try_into().unwrap_or(i64::MAX));
            self.set(&format!("gen_ai.usage.{name}"), count);
        }
        if let Some(cost) = span.cost {
            self.set("gen_ai.usage.cost", Value::DoubleValue(cost));
        }
    }
}
