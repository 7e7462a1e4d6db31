//! The questions of `templates/opencode/plugin.ts`, which asks only about the coordinator.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::event::{Answer, Caller, Event};
use super::rules;
use super::tool_call::ToolCall;
use crate::engine::opencode::Major;
use crate::error::Result;
use crate::team::{Project, Team, names};

#[derive(Deserialize)]
pub struct HookInput {
    event: String,
    #[serde(default)]
    session: String,
    #[serde(default)]
    tool: String,
    #[serde(default)]
    args: Value,
    /// OpenCode's major version. A plugin that does not say loads only in version 1.
    major: Option<u64>,
}

pub fn answer(here: &Path, input: HookInput) -> Result<Option<Value>> {
    let call = || ToolCall::of(&input.tool, &input.args, here);
    let event = match input.event.as_str() {
        "load" => return Ok(Some(agents(here))),
        "start" => Event::Start,
        "prompt" => Event::Prompt,
        "before" => Event::Before(call()),
        "after" => Event::After(call()),
        // A teammate's newer release may have written the plugin.
        _ => return Ok(None),
    };
    let caller = Caller::Opencode(match input.major {
        None | Some(1) => Major::V1,
        Some(_) => Major::V2,
    });
    let answer = rules::answer_event(caller, here, here, &input.session, event)?;
    Ok(match answer {
        Answer::Nothing => None,
        Answer::State(state) => Some(json!({ "state": state })),
        Answer::Advice(advice) => Some(json!({ "advice": advice })),
        Answer::Block(reason) => Some(json!({ "block": reason })),
    })
}

/// A team that cannot be read still gets its server, whose tools say what is wrong.
fn agents(here: &Path) -> Value {
    let team = Project::find(here).and_then(|project| Team::load(&project));
    let members = team.into_iter().flat_map(|team| team.members);
    let workers = Value::from_iter(members.map(|member| member.agent));
    json!({ "agents": { "coordinator": names::COORDINATOR, "workers": workers } })
}
