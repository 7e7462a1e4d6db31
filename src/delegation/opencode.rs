//! The questions of `templates/opencode/plugin.ts`, which asks only about the coordinator.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Act, Answer, Caller, Event};
use crate::engine::opencode::Major;
use crate::error::Result;
use crate::team::{Project, Team, names};

#[derive(Deserialize)]
pub struct Question {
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

pub fn answer(here: &Path, question: Question) -> Result<Option<Value>> {
    let act = || Act::of(&question.tool, &question.args, here);
    let event = match question.event.as_str() {
        "load" => return Ok(Some(agents(here))),
        "start" => Event::Start,
        "prompt" => Event::Prompt,
        "before" => Event::Before(act()),
        "after" => Event::After(act()),
        // A teammate's newer release may have written the plugin.
        _ => return Ok(None),
    };
    let caller = Caller::Opencode(match question.major {
        None | Some(1) => Major::V1,
        Some(_) => Major::V2,
    });
    let answer = super::judge(caller, here, here, &question.session, event)?;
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
