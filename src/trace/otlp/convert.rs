//! A span under the names of OpenTelemetry's conventions for generative AI.

use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use opentelemetry::trace::{self as otel, SpanContext, SpanId, SpanKind, TraceFlags, TraceId};
use opentelemetry::{Array, InstrumentationScope, KeyValue, Value};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::resource::EnvResourceDetector;
use opentelemetry_sdk::trace::SpanData;
use serde_json::json;

use crate::engine::UNKNOWN_MODEL;
use crate::trace::span::{
    AGENT, CHAT, ERROR_MESSAGE, FINISH_REASON, OPEN, SESSION_GROUP, Span, Status, TOOL, TOOL_NAME,
};

pub const SERVICE: &str = "squad-oc";
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The file holds every attribute as text.
const COUNTS: [&str; 5] = [
    "prompt_bytes",
    "issues",
    "squad.task.id",
    "squad.task.rounds",
    "squad.rounds_used",
];

/// `OTEL_RESOURCE_ATTRIBUTES` and `OTEL_SERVICE_NAME` can add to it and change it.
pub fn resource() -> Resource {
    let named = std::env::var("OTEL_SERVICE_NAME").ok();
    let named = named.filter(|name| !name.is_empty());
    Resource::builder_empty()
        .with_service_name(SERVICE)
        .with_attribute(KeyValue::new("service.version", VERSION))
        .with_detector(Box::new(EnvResourceDetector::new()))
        .with_attributes(named.map(|name| KeyValue::new("service.name", name)))
        .build()
}

/// Without `content`, the result holds no prompt, no reply and no error text, which may quote one.
pub fn convert(span: &Span, content: bool) -> SpanData {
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
    if content {
        attributes.quote(span);
    }
    let error = span.attributes.get(ERROR_MESSAGE).filter(|_| content);
    let span_id = |id| SpanId::from_hex(id).unwrap_or(SpanId::INVALID);
    let trace_id = TraceId::from_hex(&span.trace_id).unwrap_or(TraceId::INVALID);
    let (own_id, flags) = (span_id(&span.span_id), TraceFlags::SAMPLED);
    let time = |time: Timestamp| {
        let nanoseconds = u64::try_from(time.as_nanosecond()).unwrap_or(0);
        SystemTime::UNIX_EPOCH + Duration::from_nanos(nanoseconds)
    };
    SpanData {
        span_context: SpanContext::new(trace_id, own_id, flags, false, Default::default()),
        parent_span_id: span_id(&span.parent_span_id),
        parent_span_is_remote: false,
        span_kind: match span.name.as_str() {
            CHAT => SpanKind::Client,
            _ => SpanKind::Internal,
        },
        name: name.into(),
        start_time: time(span.start),
        end_time: time(span.end.max(span.start)),
        attributes: attributes.0,
        dropped_attributes_count: 0,
        events: Default::default(),
        links: Default::default(),
        status: match span.status {
            Status::Ok => otel::Status::Ok,
            Status::Error => otel::Status::error(error.cloned().unwrap_or_default()),
        },
        instrumentation_scope: InstrumentationScope::builder(SERVICE)
            .with_version(VERSION)
            .build(),
    }
}

/// The conventional operation, the attribute that names its subject, and that subject.
fn operation(span: &Span) -> Option<(&'static str, &'static str, &str)> {
    let attribute = |key| span.attributes.get(key).map(String::as_str);
    match (span.name.as_str(), attribute(AGENT)) {
        (CHAT, _) => Some(("chat", "gen_ai.request.model", &span.model)),
        (TOOL, _) => Some(("execute_tool", TOOL_NAME, attribute(TOOL_NAME)?)),
        (_, Some(agent)) => Some(("invoke_agent", "gen_ai.agent.name", agent)),
        (name, None) if span.is_root() => Some(("invoke_workflow", "gen_ai.workflow.name", name)),
        _ => None,
    }
}

/// The conventions' name for an engine's provider, or for one as OpenCode names it.
fn provider_name(ours: &str) -> &str {
    match ours {
        "claude" => "anthropic",
        "codex" => "openai",
        "gemini" | "google" => "gcp.gemini",
        "google-vertex" | "google-vertex-anthropic" => "gcp.vertex_ai",
        "amazon-bedrock" => "aws.bedrock",
        "azure" | "azure-cognitive-services" => "azure.ai.openai",
        "mistral" => "mistral_ai",
        "xai" => "x_ai",
        "watsonx" => "ibm.watsonx.ai",
        same => same,
    }
}

#[derive(Default)]
struct Attributes(Vec<KeyValue>);

impl Attributes {
    /// Of two values for one key, the first is kept.
    fn set(&mut self, key: &str, value: impl Into<Value>) {
        if self.0.iter().all(|known| known.key.as_str() != key) {
            self.0.push(KeyValue::new(key.to_owned(), value));
        }
    }

    fn text(&mut self, key: &str, text: &str) {
        if !text.is_empty() {
            self.set(key, text.to_owned());
        }
    }

    fn describe(&mut self, span: &Span) {
        let group = span.attributes.get(SESSION_GROUP);
        self.text("squad.span", &span.name);
        self.text(SESSION_GROUP, group.unwrap_or(&span.session_id));
        self.text("gen_ai.conversation.id", &span.session_id);
        self.text("gen_ai.agent.name", &span.agent);
        self.text("gen_ai.provider.name", provider_name(&span.provider));
        self.text("squad.provider", &span.provider);
        if span.name == CHAT {
            // An engine reports one model for a call, which is the one that served it.
            if span.model != UNKNOWN_MODEL {
                self.text("gen_ai.response.model", &span.model);
            }
            self.count_usage(span);
        }
        if span.status == Status::Error {
            self.text("error.type", "_OTHER");
        }
        for (key, text) in &span.attributes {
            match key.as_str() {
                ERROR_MESSAGE => {}
                OPEN => self.set(key, true),
                FINISH_REASON => {
                    let reasons = Array::String(vec![text.clone().into()]);
                    self.set("gen_ai.response.finish_reasons", Value::Array(reasons));
                }
                key if COUNTS.contains(&key)
                    && let Ok(count) = text.parse::<i64>() =>
                {
                    self.set(key, count);
                }
                key => self.text(key, text),
            }
        }
    }

    /// Here, unlike in the file, input includes the cache and output includes reasoning.
    fn count_usage(&mut self, span: &Span) {
        if let Some(cost) = span.cost {
            self.set("gen_ai.usage.cost", cost);
        }
        let tokens = span.tokens();
        // A backend would take the zeros of an unmeasured call for a measurement.
        if tokens.total() == 0 {
            return;
        }
        let input = [tokens.input, tokens.cache_read, tokens.cache_write];
        for (name, parts) in [
            ("input_tokens", &input[..]),
            ("output_tokens", &[tokens.output, tokens.reasoning]),
            ("reasoning.output_tokens", &[tokens.reasoning]),
            ("cache_read.input_tokens", &[tokens.cache_read]),
            ("cache_write.input_tokens", &[tokens.cache_write]),
            // The earlier name of the same, which many backends still read.
            ("cache_creation.input_tokens", &[tokens.cache_write]),
        ] {
            let count = parts.iter().copied().fold(0, i64::saturating_add_unsigned);
            self.set(&format!("gen_ai.usage.{name}"), count);
        }
    }

    fn quote(&mut self, span: &Span) {
        let parts = |text: &str| json!([{"type": "text", "content": text}]);
        if !span.prompt.is_empty() {
            let messages = json!([{"role": "user", "parts": parts(&span.prompt)}]);
            self.set("gen_ai.input.messages", messages.to_string());
        }
        if !span.completion.is_empty() {
            let reason = span.attributes.get(FINISH_REASON).map(String::as_str);
            let messages = json!([{
                "role": "assistant",
                "parts": parts(&span.completion),
                "finish_reason": reason.unwrap_or("unknown"),
            }]);
            self.set("gen_ai.output.messages", messages.to_string());
        }
    }
}
