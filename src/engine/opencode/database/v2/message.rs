//! The JSON in a row of `session_message`.

use std::borrow::Cow;

use memchr::memmem;
use rusqlite::Row;
use serde::Deserialize;
use serde_json::Value;

use crate::engine::opencode::database::records::{
    Charge, Content, Counts, Reply, Tool, has_failed,
};
use crate::engine::{Tokens, UNKNOWN_MODEL};
use crate::error::{Error, Result};

/// A row of this type is a model call too, and has no agent.
const COMPACTION: &str = "compaction";
const DELEGATING_TOOL: &str = "subagent";

/// The part of a message that is needed to add it up.
#[derive(Deserialize)]
struct Figures<'a> {
    #[serde(borrow, default)]
    agent: Cow<'a, str>,
    #[serde(borrow)]
    model: Option<Model<'a>>,
    #[serde(default)]
    cost: f64,
    /// Absent while it runs, and if it failed before it used anything.
    tokens: Option<Counts>,
}

#[derive(Deserialize)]
struct Model<'a> {
    #[serde(borrow, rename = "providerID")]
    provider: Cow<'a, str>,
    #[serde(borrow)]
    id: Cow<'a, str>,
}

#[derive(Deserialize)]
struct Answer {
    time: Times,
    #[serde(default)]
    content: Vec<Piece>,
    finish: Option<String>,
    error: Option<Problem>,
    /// These three are a compaction's.
    status: Option<String>,
    reason: Option<String>,
    summary: Option<String>,
}

#[derive(Default, Deserialize)]
struct Times {
    ran: Option<f64>,
    completed: Option<f64>,
}

/// Text, reasoning or a tool call. As an enum it would be copied whole, with the tool's output.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Piece {
    #[serde(rename = "type")]
    kind: String,
    text: String,
    id: String,
    name: String,
    state: ToolState,
    time: Times,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolState {
    status: String,
    metadata: ToolFacts,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolFacts {
    exit: Value,
    #[serde(rename = "sessionID")]
    session: Value,
}

#[derive(Deserialize)]
struct Problem {
    message: String,
}

#[derive(Deserialize)]
struct Idle {
    outcome: String,
    error: Option<Problem>,
}

#[derive(Deserialize)]
struct Asked {
    text: String,
}

/// `ends` is a scratch buffer.
pub fn charge<'a>(kind: &str, data: &'a [u8], ends: &'a mut Vec<u8>) -> Result<Charge<'a>> {
    let figures = match figures_from_ends(data, ends) {
        Some(figures) => figures,
        None => serde_json::from_slice(data)?,
    };
    if figures.model.is_none() && kind != COMPACTION {
        return Err(Error::new("it has no `model`"));
    } else if figures.tokens.is_none() && figures.cost > 0.0 {
        return Err(Error::new("it has no `tokens`"));
    }
    let unknown = || (UNKNOWN_MODEL.into(), UNKNOWN_MODEL.into());
    let (provider, model) = figures
        .model
        .map_or_else(unknown, |it| (it.provider, it.id));
    Ok(Charge {
        agent: match kind {
            COMPACTION => COMPACTION.into(),
            _ => figures.agent,
        },
        provider,
        model,
        tokens: Some(
            figures
                .tokens
                .as_ref()
                .map_or(Tokens::default(), Into::into),
        ),
        dollars: figures.cost,
    })
}

/// Nearly all of a row is its `content`, with the model before it and the figures after. So only
/// its two ends are parsed, as one object. A cut inside a nested value leaves no valid JSON, or
/// none with all the figures.
fn figures_from_ends<'a>(data: &[u8], ends: &'a mut Vec<u8>) -> Option<Figures<'a>> {
    let head = memmem::find(data, br#","content":["#)?;
    let tail = memmem::rfind(data, br#","cost":"#).filter(|tail| *tail > head)?;
    ends.clear();
    ends.extend_from_slice(&data[..head]);
    ends.extend_from_slice(&data[tail..]);
    let figures: Figures = serde_json::from_str(str::from_utf8(ends).ok()?).ok()?;
    let is_whole = figures.model.is_some() && figures.tokens.is_some() && !figures.agent.is_empty();
    is_whole.then_some(figures)
}

/// `row` has the id, the times of creation and change, the type and the data.
pub fn reply(session: &str, turn: &str, row: &Row) -> Result<Reply> {
    let (kind, data) = (row.get_ref(3)?.as_str()?, row.get_ref(4)?.as_bytes()?);
    let answer: Answer = serde_json::from_slice(data)?;
    let completed = answer.time.completed.map(|time| time as i64);
    let is_complete = completed.is_some() || answer.status.is_some_and(|it| it != "running");
    let goes_on = answer.finish.as_deref() == Some("tool-calls")
        || answer.reason.as_deref() == Some("auto")
        || answer.error.is_some();
    let mut content = Content::default();
    let charge = charge(kind, data, &mut Vec::new())?.into_owned();
    // A compaction that came from version 1 has the summary of a call, and is none itself.
    let is_call = charge.tokens != Some(Tokens::default());
    content.texts.extend(answer.summary.filter(|_| is_call));
    for piece in answer.content {
        match piece.kind.as_str() {
            "text" => content.texts.push(piece.text),
            "tool" => content.tools.extend(piece.into_tool()),
            _ => {}
        }
    }
    Ok(Reply {
        id: row.get(0)?,
        session: session.into(),
        turn: turn.into(),
        charge,
        created: row.get(1)?,
        touched: completed.map_or_else(|| row.get(2), Ok)?,
        is_complete,
        ends_its_turn: is_complete && !goes_on,
        later_error: None,
        error: answer.error.map(|error| error.message),
        finish: answer.finish,
        content,
    })
}

impl Piece {
    /// `None` if it never ran.
    fn into_tool(self) -> Option<Tool> {
        let facts = self.state.metadata;
        Some(Tool {
            start: self.time.ran.or(self.time.completed)? as i64,
            end: self.time.completed.map(|time| time as i64),
            failed: has_failed(&self.state.status, &facts.exit),
            delegates: self.name == DELEGATING_TOOL,
            subagent: facts.session.as_str().map(String::from),
            id: self.id,
            name: self.name,
        })
    }
}

/// From the row that ends a turn.
pub fn failure_of_turn(data: &[u8]) -> Result<Option<String>> {
    let Idle { outcome, error } = serde_json::from_slice(data)?;
    let why = || error.map_or(format!("the turn ended as {outcome}"), |it| it.message);
    Ok((outcome != "succeeded").then(why))
}

pub fn prompt(data: &[u8]) -> Result<String> {
    Ok(serde_json::from_slice::<Asked>(data)?.text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_the_ends_of_a_message_say_what_the_whole_does() {
        let tokens = |input| {
            let rest = r#""output":2,"reasoning":0,"cache":{"read":3,"write":0}"#;
            format!(r#","cost":{input},"tokens":{{"input":{input},{rest}}}"#)
        };
        let head = r#"{"agent":"a","model":{"id":"m","providerID":"p"},"content":[{"state":{"x":0"#;
        let running = format!(r#"{head}{},"content":[]}}}}]"#, tokens(7));
        let seeds = [format!("{running}{}}}", tokens(1)), format!("{running}}}")];
        let read =
            |seed: &String| figures_from_ends(seed.as_bytes(), &mut vec![]).map(|it| it.cost);
        assert_eq!(seeds.each_ref().map(read), [Some(1.0), None]);
        crate::sys::fuzz::run(&[&seeds[0], &seeds[1]], |data| {
            let mut ends = Vec::new();
            let quick = figures_from_ends(data.as_bytes(), &mut ends);
            if let (Some(quick), Ok(whole)) = (quick, serde_json::from_str::<Figures>(data)) {
                let counts = |it: &Figures| (it.cost, it.tokens.as_ref().map(Tokens::from));
                assert_eq!(counts(&quick), counts(&whole));
            }
        });
    }
}
