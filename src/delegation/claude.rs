//! Claude Code's hook events. Its main conversation is the coordinator.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::event::{Answer, Caller, Event};
use super::rules;
use super::tool_call::ToolCall;
use crate::error::Result;

#[derive(Deserialize)]
pub struct HookInput {
    hook_event_name: String,
    #[serde(default)]
    session_id: String,
    /// Set only within a subagent.
    agent_id: Option<String>,
    #[serde(default)]
    tool_name: String,
    #[serde(default)]
    tool_input: Value,
}

pub fn answer(here: &Path, input: HookInput) -> Result<Option<Value>> {
    let call = || ToolCall::of(&input.tool_name, &input.tool_input, here);
    let event = match input.hook_event_name.as_str() {
        _ if input.agent_id.is_some() => return Ok(None),
        "SessionStart" => Event::Start,
        "UserPromptSubmit" => Event::Prompt,
        "PreToolUse" => Event::Before(call()),
        "PostToolUse" => Event::After(call()),
        _ => return Ok(None),
    };
    // A hook starts wherever the model's shell last went.
    let opened_in = std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
    let opened_in = opened_in.and_then(|folder| dunce::canonicalize(folder).ok());
    let opened_in = opened_in.as_deref().unwrap_or(here);
    // Advice sets no `permissionDecision`: `allow` would skip the user's own permission rules.
    let mut output =
        match rules::answer_event(Caller::Claude, opened_in, here, &input.session_id, event)? {
            Answer::Nothing => return Ok(None),
            Answer::State(text) | Answer::Advice(text) => json!({ "additionalContext": text }),
            Answer::Block(reason) => {
                json!({ "permissionDecision": "deny", "permissionDecisionReason": reason })
            }
        };
    output["hookEventName"] = input.hook_event_name.into();
    Ok(Some(json!({ "hookSpecificOutput": output })))
}
