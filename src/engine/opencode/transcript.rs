//! What one turn has done so far, pieced together from events. No I/O.
//!
//! In version 1, a part's event shows the part as it was then, but a message's shows the message as it is when
//! the event is sent. On a busy server a message can so look complete before its parts have come.

use std::collections::HashSet;

use jiff::Timestamp;

use super::api::Session;
use super::update::{Call, Content, Message, Part, Problem, ToolUse};
use crate::engine::repetition::Fingerprint;
use crate::engine::{Activity, ModelCall, ToolCall, toolbox};

/// The tools that wait for a subagent, whose own events show whether it is getting anywhere.
const DELEGATING_TOOLS: [&str; 2] = ["task", "subagent"];

pub struct Transcript<'a> {
    watch: &'a mut dyn FnMut(Activity),
    /// The turn's own conversation.
    root: String,
    /// What to call the agent of that conversation.
    agent: String,
    /// When the turn began, by the server's clock.
    since: Timestamp,
    subagents: Vec<String>,
    open: Vec<OpenCall>,
    closed: HashSet<String>,
    calls: Vec<ModelCall>,
    /// Bytes of text received.
    pub size: usize,
    /// The part whose text was last shown.
    speaking: Option<String>,
    /// The latest call of the turn's own conversation.
    pub last: Option<Call>,
    /// Whether that call has led anywhere: to a tool, to a summary, or to an error that is being retried.
    last_led_on: bool,
    /// How many calls in a row have been followed by another without leading anywhere.
    pub fruitless_calls: u32,
}

#[derive(Default)]
struct OpenCall {
    message: Call,
    /// By part id.
    texts: Vec<(String, String)>,
    /// Each with whether it still runs.
    tools: Vec<(ToolCall, bool)>,
    has_all_parts: bool,
    /// The provider turned the last attempt away, which costs nothing.
    was_refused: bool,
}

impl<'a> Transcript<'a> {
    pub fn new(root: &Session, agent: &str, watch: &'a mut dyn FnMut(Activity)) -> Self {
        Self {
            watch,
            root: root.id.clone(),
            since: root.updated,
            agent: agent.into(),
            subagents: Vec::new(),
            open: Vec::new(),
            closed: HashSet::new(),
            calls: Vec::new(),
            size: 0,
            speaking: None,
            last: None,
            last_led_on: true,
            fruitless_calls: 0,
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
        self.position(message).is_some() || self.closed.contains(message)
    }

    pub fn is_running_a_tool(&self) -> bool {
        let mut tools = self.open.iter().flat_map(|call| &call.tools);
        tools.any(|(tool, running)| *running && !DELEGATING_TOOLS.contains(&tool.name.as_str()))
    }

    pub fn update_call(&mut self, message: Call) {
        let index = self.position(&message.id);
        if index.is_none() && (message.created < self.since || self.closed.contains(&message.id)) {
            return;
        }
        if message.session == self.root {
            if index.is_none() {
                let led_on = std::mem::replace(&mut self.last_led_on, message.is_summary);
                self.fruitless_calls = if led_on || message.is_summary {
                    0
                } else {
                    self.fruitless_calls + 1
                };
            }
            if !message.is_summary && (index.is_none() || self.is_last(&message.id)) {
                self.last = Some(message.clone());
            }
        }
        match index {
            Some(index) => {
                self.open[index].message = message;
                self.close_if_whole(index);
            }
            None => self.open.push(OpenCall {
                message,
                ..OpenCall::default()
            }),
        }
    }

    fn is_last(&self, call: &str) -> bool {
        self.last.as_ref().is_some_and(|last| last.id == call)
    }

    pub fn note_retry(&mut self, session: &str) {
        self.last_led_on |= session == self.root;
        let mut calls = self.open.iter_mut();
        if let Some(call) = calls.rfind(|call| call.message.session == session) {
            call.was_refused = true;
        }
    }

    /// Whether the part belongs to this turn.
    pub fn update_part(&mut self, part: Part) -> bool {
        let Some(index) = self.position(&part.call) else {
            return false;
        };
        match part.content {
            Content::Text(text) => {
                let texts = &mut self.open[index].texts;
                let known = texts.iter().find(|(id, _)| *id == part.id);
                let known = known.map(|(_, known)| known.as_str());
                let rest = text.strip_prefix(known.unwrap_or_default());
                if known.is_none() {
                    texts.push((part.id.clone(), String::new()));
                }
                self.extend_text(&part.id, rest.unwrap_or_default());
            }
            Content::Tool(tool) => self.update_tool(index, *tool),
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
        if message.session == self.root && !message.is_summary {
            let before = self.speaking.replace(part.into());
            let gap = before.filter(|before| before != part).map(|_| "\n\n");
            self.report(Activity::Text(gap.unwrap_or_default().to_owned() + more));
        }
    }

    fn update_tool(&mut self, index: usize, used: ToolUse) {
        // A subagent that is asked again has an old conversation, which no event announces.
        if let Some(session) = &used.subagent {
            self.adopt(session.clone());
        }
        self.last_led_on |= self.open[index].message.session == self.root;
        let (name, is_running) = (used.name, used.end.is_none());
        let tool = ToolCall {
            id: used.id,
            name: name.clone(),
            start: used.start,
            end: used.end.unwrap_or_else(Timestamp::now),
            failed: used.failed || is_running,
            subagent: used.subagent,
        };
        let tools = &mut self.open[index].tools;
        let was_running = match tools.iter_mut().find(|(known, _)| known.id == tool.id) {
            Some(known) => std::mem::replace(known, (tool, is_running)).1,
            None => {
                tools.push((tool, is_running));
                let (name, subject) = (name.clone(), toolbox::subject_of(&used.input));
                self.report(Activity::Tool { name, subject });
                true
            }
        };
        if was_running && !is_running {
            let call = Fingerprint::of(&name, &used.input, &used.result);
            self.report(Activity::ToolEnded { name, call });
        }
    }

    fn position(&self, message: &str) -> Option<usize> {
        self.open.iter().position(|call| call.message.id == message)
    }

    /// A call that failed has no last part, and is closed with the turn.
    fn close_if_whole(&mut self, index: usize) {
        let call = &self.open[index];
        if call.has_all_parts && call.message.completed.is_some() {
            self.close(index);
        }
    }

    fn close(&mut self, index: usize) {
        let open = self.open.remove(index);
        self.closed.insert(open.message.id.clone());
        let own = open.message.session == self.root && !open.message.is_summary;
        let was_refused =
            open.was_refused || matches!(open.message.problem, Some(Problem::Fault(_)));
        let mut call = open.into_call();
        if own {
            call.agent.clone_from(&self.agent);
        }
        // A call that was stopped, or cut off, has been paid for even if nobody says how much.
        if !(was_refused && call.is_unmeasured() && call.text.is_empty() && call.tools.is_empty()) {
            self.report(Activity::Spent(Box::new(call.clone())));
            self.calls.push(call);
        }
    }

    /// Takes in a whole message, whose events may not have arrived.
    pub fn complete_with(&mut self, message: Message) {
        self.update_call(Call {
            completed: None,
            ..message.call.clone()
        });
        for part in message.parts {
            self.update_part(part);
        }
        self.update_call(message.call);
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
        let end = last_tool.or(message.completed);
        ModelCall {
            start: message.created,
            end: end.unwrap_or_else(Timestamp::now),
            tokens: message.tokens,
            // OpenCode gives 0 for a model whose price it does not know.
            cost: Some(message.cost).filter(|cost| *cost > 0.0),
            text: texts.join("\n\n"),
            error: message.problem.as_ref().map(Problem::text),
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

#[cfg(test)]
mod tests {
    use super::super::update::timestamp;
    use super::*;
    use crate::engine::Tokens;

    fn complete_call(id: &str, created: f64) -> Call {
        Call {
            id: id.into(),
            session: "s".into(),
            created: timestamp(created),
            completed: Some(timestamp(30.0)),
            tokens: Tokens {
                input: 7,
                ..Tokens::default()
            },
            ..Call::default()
        }
    }

    #[test]
    fn a_message_that_looks_complete_before_its_parts_have_come_is_counted_whole() {
        let session = Session {
            id: "s".into(),
            parent: None,
            title: String::new(),
            directory: "".into(),
            updated: timestamp(10.0),
        };
        let mut spent = Vec::new();
        let mut watch = |activity| {
            if let Activity::Spent(call) = activity {
                spent.push(*call);
            }
        };
        let mut transcript = Transcript::new(&session, "lead", &mut watch);
        let part = |content| Part {
            id: "1".into(),
            call: "late".into(),
            content,
        };
        transcript.update_call(complete_call("of an earlier turn", 5.0));
        for end in [None, Some(timestamp(22.0))] {
            transcript.update_call(complete_call("late", 20.0));
            transcript.update_part(part(Content::Tool(Box::new(ToolUse {
                end,
                ..ToolUse::default()
            }))));
        }
        transcript.update_part(part(Content::Finish));
        transcript.update_call(complete_call("late", 20.0));
        drop(transcript);

        let [call] = &spent[..] else {
            panic!("{} calls", spent.len())
        };
        assert_eq!((call.id.as_str(), call.tokens.input), ("late", 7));
        assert_eq!((call.tools.len(), call.tools[0].failed), (1, false));
    }
}
