//! Claude Code's hook events. Its main conversation is the coordinator.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Act, Answer, Caller, Event};
use crate::error::Result;

#[derive(Deserialize)]
pub struct Question {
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

pub fn answer(here: &Path, question: Question) -> Result<Option<Value>> {
    let act = || Act::of(&question.tool_name, &question.tool_input, here);
    let event = match question.hook_event_name.as_str() {
        _ if question.agent_id.is_some() => return Ok(None),
        "SessionStart" => Event::Start,
        "UserPromptSubmit" => Event::Prompt,
        "PreToolUse" => Event::Before(act()),
        "PostToolUse" => Event::After(act()),
        _ => return Ok(None),
    };
    // A hook starts wherever the model's shell last went.
    let opened_in = std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
    let opened_in = opened_in.and_then(|folder| dunce::canonicalize(folder).ok());
    let opened_in = opened_in.as_deref().unwrap_or(here);
    // Advice carries no decision: `allow` would skip the user's own permission rules.
    let mut output =
        match super::judge(Caller::Claude, opened_in, here, &question.session_id, event)? {
            Answer::Nothing => return Ok(None),
            Answer::State(text) | Answer::Advice(text) => json!({ "additionalContext": text }),
            Answer::Block(reason) => {
                json!({ "permissionDecision": "deny", "permissionDecisionReason": reason })
            }
        };
    output["hookEventName"] = question.hook_event_name.into();
    Ok(Some(json!({ "hookSpecificOutput": output })))
}
