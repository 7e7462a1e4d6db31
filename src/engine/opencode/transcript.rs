//! What one turn has done so far, pieced together from events. No I/O.
//!
//! A part's event shows the part as it was then, but a message's shows the message as it is when
//! the event is sent. On a busy server a message can so look complete before its parts have come.

use std::collections::HashSet;

use jiff::Timestamp;
use serde_json::Value;

use super::wire::{self, Content, Message, Part, ToolState};
use crate::engine::{Activity, ModelCall, Tokens, ToolCall};
use crate::sys::text;

/// The tool that waits for a subagent, whose own events show whether it is getting anywhere.
const DELEGATING_TOOL: &str = "task";
const SUBJECT_KEYS: [&str; 6] = [
    "command",
    "filePath",
    "pattern",
    "url",
    "name",
    "description",
];

pub struct Transcript<'a> {
    watch: &'a mut dyn FnMut(Activity),
    /// The turn's own conversation.
    root: String,
    /// What to call the agent of that conversation.
    agent: String,
    /// When the turn began, by the server's clock.
    since: f64,
    subagents: Vec<String>,
    open: Vec<OpenCall>,
    closed: HashSet<String>,
    calls: Vec<ModelCall>,
    /// Bytes of text received.
    pub size: usize,
    /// The part whose text was last shown.
    speaking: Option<String>,
}

struct OpenCall {
    message: Message,
    /// By part id.
    texts: Vec<(String, String)>,
    /// Each with whether it still runs.
    tools: Vec<(ToolCall, bool)>,
    has_all_parts: bool,
}

impl<'a> Transcript<'a> {
    pub fn new(root: &wire::Session, agent: &str, watch: &'a mut dyn FnMut(Activity)) -> Self {
        Self {
            watch,
            root: root.id.clone(),
            since: root.time.updated,
            agent: agent.into(),
            subagents: Vec::new(),
            open: Vec::new(),
            closed: HashSet::new(),
            calls: Vec::new(),
            size: 0,
            speaking: None,
        }
    }

    pub fn covers(&self, session: &str) -> bool {
        self.sessions().any(|ours| ours == session)
    }

    /// The turn's own conversation, then its subagents' in the order that they were met.
    pub fn sessions(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.root).chain(&self.subagents)
    }

    pub fn adopt(&mut self, session: String) {
        if !self.covers(&session) {
            self.subagents.push(session);
        }
    }

    pub fn report(&mut self, activity: Activity) {
        (self.watch)(activity);
    }

    pub fn has_seen(&self, message: &str) -> bool {
        self.position(message).is_some() || self.has_closed(message)
    }

    fn has_closed(&self, message: &str) -> bool {
        self.closed.contains(message)
    }

    pub fn is_running_a_tool(&self) -> bool {
        let mut tools = self.open.iter().flat_map(|call| &call.tools);
        tools.any(|(tool, running)| *running && tool.name != DELEGATING_TOOL)
    }

    pub fn update_message(&mut self, message: Message) {
        match self.position(&message.id) {
            Some(index) => {
                self.open[index].message = message;
                self.close_if_whole(index);
            }
            None if message.time.created < self.since || self.has_closed(&message.id) => {}
            None => self.open.push(OpenCall {
                message,
                texts: Vec::new(),
                tools: Vec::new(),
                has_all_parts: false,
            }),
        }
    }

    /// Whether the part belongs to this turn.
    pub fn update_part(&mut self, part: Part) -> bool {
        let Some(index) = self.position(&part.message) else {
            return false;
        };
        match part.content {
            Content::Text { text } => {
                let texts = &mut self.open[index].texts;
                let known = texts.iter().find(|(id, _)| *id == part.id);
                let known = known.map(|(_, known)| known.as_str());
                let rest = text.strip_prefix(known.unwrap_or_default());
                if known.is_none() {
                    texts.push((part.id.clone(), String::new()));
                }
                self.extend_text(&part.id, rest.unwrap_or_default());
            }
            Content::Tool { tool, call, state } => self.update_tool(index, tool, call, &state),
            Content::Finish => {
                self.open[index].has_all_parts = true;
                self.close_if_whole(index);
            }
            Content::Other => {}
        }
        true
    }

    /// Does nothing for a part that is not text, such as the model's reasoning.
    pub fn extend_text(&mut self, part: &str, more: &str) {
        let found = self.open.iter_mut().find_map(|call| {
            let (_, text) = call.texts.iter_mut().find(|(id, _)| id == part)?;
            Some((&call.message, text))
        });
        let Some((message, text)) = found.filter(|_| !more.is_empty()) else {
            return;
        };
        text.push_str(more);
        self.size += more.len();
        if message.session == self.root && !message.summary {
            let before = self.speaking.replace(part.into());
            let gap = before.filter(|before| before != part).map(|_| "\n\n");
            self.report(Activity::Text(gap.unwrap_or_default().to_owned() + more));
        }
    }

    fn update_tool(&mut self, index: usize, name: String, id: String, state: &ToolState) {
        let Some(time) = &state.time else { return };
        // A subagent that is asked again has an old conversation, which no event announces.
        let subagent = state.metadata["sessionId"].as_str().map(String::from);
        if let Some(session) = &subagent {
            self.adopt(session.clone());
        }
        let exit = state.metadata["exit"].as_i64();
        let tool = ToolCall {
            id,
            name: name.clone(),
            start: wire::timestamp(time.start),
            end: time.end.map_or_else(Timestamp::now, wire::timestamp),
            failed: state.status != "completed" || exit.is_some_and(|code| code != 0),
            subagent,
        };
        let entry = (tool, state.status == "running");
        let tools = &mut self.open[index].tools;
        if let Some(known) = tools.iter_mut().find(|(known, _)| known.id == entry.0.id) {
            *known = entry;
        } else {
            tools.push(entry);
            let subject = subject_of(&state.input);
            self.report(Activity::Tool { name, subject });
        }
    }

    fn position(&self, message: &str) -> Option<usize> {
        self.open.iter().position(|call| call.message.id == message)
    }

    /// A call that failed has no last part, and is closed with the turn.
    fn close_if_whole(&mut self, index: usize) {
        let call = &self.open[index];
        if call.has_all_parts && call.message.time.completed.is_some() {
            self.close(index);
        }
    }

    fn close(&mut self, index: usize) {
        let open = self.open.remove(index);
        self.closed.insert(open.message.id.clone());
        let own = open.message.session == self.root && !open.message.summary;
        let mut call = open.into_call();
        if own {
            call.agent.clone_from(&self.agent);
        }
        let never_answered = call.tokens.total() == 0 && call.text.is_empty();
        if !(never_answered && call.tools.is_empty()) {
            self.report(Activity::Spent(Box::new(call.clone())));
            self.calls.push(call);
        }
    }

    /// Takes in a whole message, whose events may not have arrived.
    pub fn complete_with(&mut self, answer: wire::Answer) {
        let mut begun = answer.info.clone();
        begun.time.completed = None;
        self.update_message(begun);
        for part in answer.parts {
            self.update_part(part);
        }
        self.update_message(answer.info);
    }

    pub fn into_calls(mut self) -> Vec<ModelCall> {
        while !self.open.is_empty() {
            self.close(0);
        }
        self.calls.sort_by_key(|call| call.start);
        self.calls
    }
}

impl OpenCall {
    fn into_call(self) -> ModelCall {
        let message = self.message;
        let tools: Vec<_> = self.tools.into_iter().map(|(tool, _)| tool).collect();
        let texts: Vec<_> = self.texts.into_iter().map(|(_, text)| text).collect();
        // A message stays open while its tools run, which is no longer the model's time.
        let last_tool = tools.iter().map(|tool| tool.start).max();
        let end = last_tool.or(message.time.completed.map(wire::timestamp));
        ModelCall {
            start: wire::timestamp(message.time.created),
            end: end.unwrap_or_else(Timestamp::now),
            tokens: Tokens::from(&message.tokens),
            // OpenCode gives 0 for a model whose price it does not know.
            cost: Some(message.cost).filter(|cost| *cost > 0.0),
            text: texts.join("\n\n"),
            error: message.error.as_ref().map(wire::Problem::text),
            id: message.id,
            conversation: message.session,
            agent: message.agent,
            provider: message.provider,
            model: message.model,
            finish: message.finish,
            tools,
        }
    }
}

fn subject_of(input: &Value) -> String {
    let subject = SUBJECT_KEYS.iter().find_map(|key| input[key].as_str());
    text::abridge(&text::one_line(subject.unwrap_or_default()), 200)
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    fn complete_message(id: &str, created: u32) -> Message {
        let tokens =
            json!({"input": 7, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}});
        let message = json!({
            "id": id, "sessionID": "s", "agent": "a", "providerID": "p", "modelID": "m",
            "time": {"created": created, "completed": 30}, "cost": 1, "tokens": tokens,
        });
        from_value(message).unwrap()
    }

    #[test]
    fn a_message_that_looks_complete_before_its_parts_have_come_is_counted_whole() {
        let session = from_value(json!({"id": "s", "time": {"updated": 10}})).unwrap();
        let mut spent = Vec::new();
        let mut watch = |activity| {
            if let Activity::Spent(call) = activity {
                spent.push(*call);
            }
        };
        let mut transcript = Transcript::new(&session, "lead", &mut watch);
        let part = |part| from_value(part).unwrap();
        let tool = |status| {
            let state = json!({"status": status, "time": {"start": 21, "end": 22}});
            json!({"id": "1", "messageID": "late", "type": "tool", "tool": "read", "callID": "c", "state": state})
        };
        transcript.update_message(complete_message("of an earlier turn", 5));
        for part_of_it in [tool("running"), tool("completed")] {
            transcript.update_message(complete_message("late", 20));
            transcript.update_part(part(part_of_it));
        }
        transcript.update_part(part(
            json!({"id": "2", "messageID": "late", "type": "step-finish"}),
        ));
        transcript.update_message(complete_message("late", 20));
        drop(transcript);

        let [call] = &spent[..] else {
            panic!("{} calls", spent.len())
        };
        assert_eq!((call.id.as_str(), call.tokens.input), ("late", 7));
        assert_eq!((call.tools.len(), call.tools[0].failed), (1, false));
    }
}
