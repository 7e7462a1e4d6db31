//! A turn's model calls and tool calls, as spans.

use std::collections::HashMap;

use super::span::{
    AGENT, CHAT, FINISH_REASON, PARENT_SESSION, SESSION, SESSION_GROUP, Span, TOOL, TOOL_NAME,
    fit_text,
};
use crate::engine::{ModelCall, Prompt, ToolCall, Turn};
use crate::sys::ids;

/// The turn's calls as children of `step`, and each subagent's under the tool call that asked it.
pub fn turn_spans(step: &Span, prompt: &Prompt, turn: &Turn) -> Vec<Span> {
    let mut spans = Vec::new();
    // For each subagent's conversation: the tool calls that asked it, each with its model call.
    let mut asked: HashMap<&str, Vec<(&ModelCall, &ToolCall)>> = HashMap::new();
    let mut subagents: Vec<Span> = Vec::new();
    for call in &turn.calls {
        let mut asking = asked.get(call.conversation.as_str()).into_iter().flatten();
        let asking = asking.rfind(|(_, tool)| tool.start <= call.start);
        let subagent = asking.map(|(asker, tool)| {
            let group = turn.conversation.as_ref().unwrap_or(&asker.conversation);
            subagent_span(step, asker, tool, call).attribute(SESSION_GROUP, group)
        });
        spans.extend(call_spans(subagent.as_ref().unwrap_or(step), call));
        let is_new = |new: &Span| subagents.iter().all(|known| known.span_id != new.span_id);
        let subagent = subagent.filter(is_new);
        subagents.extend(subagent);
        for tool in &call.tools {
            if let Some(conversation) = &tool.subagent {
                asked.entry(conversation).or_default().push((call, tool));
            }
        }
    }
    if let Some(first) = spans.first_mut() {
        first.prompt = fit_text(&prompt.text);
    }
    spans.extend(subagents);
    spans
}

fn subagent_span(step: &Span, asker: &ModelCall, tool: &ToolCall, call: &ModelCall) -> Span {
    let parent_span_id = tool_span_id(&asker.id, &tool.id);
    let span = Span {
        span_id: ids::digest(&parent_span_id, 16),
        parent_span_id,
        session_id: call.conversation.clone(),
        ..step.child(SESSION, tool.start)
    };
    span.attribute(AGENT, &call.agent)
        .attribute(PARENT_SESSION, &asker.conversation)
        .ended(tool.end, None)
}

pub(super) fn tool_span_id(call: &str, tool: &str) -> String {
    ids::digest(format!("{call} {tool}"), 16)
}

/// The model call first, then its tools. Their ids follow from the engine's own.
pub(super) fn call_spans(parent: &Span, call: &ModelCall) -> Vec<Span> {
    let tools = call.tools.iter().map(|tool| tool_span(parent, call, tool));
    let spans = std::iter::once(chat_span(parent, call)).chain(tools);
    let grouped = |span: Span| match parent.attributes.get(SESSION_GROUP) {
        Some(group) => span.attribute(SESSION_GROUP, group),
        None => span,
    };
    spans.map(grouped).collect()
}

fn chat_span(parent: &Span, call: &ModelCall) -> Span {
    let mut span = Span {
        span_id: ids::digest(&call.id, 16),
        session_id: call.conversation.clone(),
        message_id: call.id.clone(),
        agent: call.agent.clone(),
        provider: call.provider.clone(),
        model: call.model.clone(),
        input_tokens: call.tokens.input,
        output_tokens: call.tokens.output,
        reasoning_tokens: call.tokens.reasoning,
        cache_read_tokens: call.tokens.cache_read,
        cache_write_tokens: call.tokens.cache_write,
        cost: call.cost,
        completion: fit_text(&call.text),
        ..parent.child(CHAT, call.start)
    };
    if let Some(reason) = &call.finish {
        span = span.attribute(FINISH_REASON, reason);
    }
    span.ended(call.end, call.error.clone())
}

fn tool_span(parent: &Span, call: &ModelCall, tool: &ToolCall) -> Span {
    let span = Span {
        span_id: tool_span_id(&call.id, &tool.id),
        session_id: call.conversation.clone(),
        agent: call.agent.clone(),
        ..parent.child(TOOL, tool.start)
    };
    span.attribute(TOOL_NAME, &tool.name)
        .attribute("gen_ai.tool.call.id", &tool.id)
        .ended(tool.end, tool.failed.then(|| "the tool failed".into()))
}
