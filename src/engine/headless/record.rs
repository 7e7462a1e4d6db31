//! A turn as it unfolds, built from whatever an engine's program says.

use jiff::Timestamp;
use serde_json::Value;

use super::failure::Program;
use crate::engine::{
    Activity, Failure, FailureKind, ModelCall, Prompt, Tokens, ToolCall, Turn, UNKNOWN_MODEL,
    toolbox,
};
use crate::error::Error;
use crate::sys::{ids, text};

const MAX_REPLY_BYTES: usize = 16 << 20;

/// What a conversation had used before this turn.
#[derive(Debug, Clone, Copy, Default)]
pub struct Earlier {
    pub tokens: Tokens,
    pub cost: f64,
}

impl Earlier {
    pub fn and(self, calls: &[ModelCall]) -> Self {
        calls.iter().fold(self, |sum, call| Self {
            tokens: sum.tokens.join(call.tokens, u64::saturating_add),
            cost: sum.cost + call.cost.unwrap_or_default(),
        })
    }
}

/// What a program has said of the model call that is under way.
#[derive(Debug, Default)]
pub struct Call {
    pub model: Option<String>,
    pub tokens: Tokens,
    pub cost: Option<f64>,
}

pub struct Record<'a> {
    pub program: Program<'a>,
    pub conversation: Option<String>,
    pub earlier: Earlier,
    pub call: Option<Call>,
    /// Whether the program's figure for the cost is money that is charged.
    pub is_billed: bool,
    /// When the program has said that a usage limit lifts.
    pub limit_lifts: Option<Timestamp>,
    /// The last trouble that it mentioned and went on from.
    pub warning: String,
    /// The program prints no events, so any output is a sign of progress.
    pub is_plain_text: bool,
    /// The model has ended its turn by its own choice.
    pub finished: bool,
    /// Why the turn failed, from a program that gives the HTTP status only as its exit code.
    pub refusal: Option<String>,
    /// The text since the last tool call.
    pub reply: String,
    agent: String,
    watch: &'a mut dyn FnMut(Activity),
    calls: Vec<ModelCall>,
    since: Timestamp,
    running: Vec<ToolCall>,
    tools: Vec<ToolCall>,
    progressed: bool,
}

impl<'a> Record<'a> {
    pub fn new(program: Program<'a>, prompt: &Prompt, watch: &'a mut dyn FnMut(Activity)) -> Self {
        Self {
            program,
            conversation: None,
            earlier: Earlier::default(),
            call: None,
            is_billed: false,
            limit_lifts: None,
            warning: String::new(),
            is_plain_text: false,
            finished: false,
            refusal: None,
            reply: String::new(),
            agent: prompt.agent.clone().unwrap_or_default(),
            watch,
            calls: Vec::new(),
            since: Timestamp::now(),
            running: Vec::new(),
            tools: Vec::new(),
            progressed: false,
        }
    }

    pub fn note_progress(&mut self) {
        self.progressed = true;
    }

    /// Whether anything has happened since this was last asked. A running tool is something.
    pub fn take_progress(&mut self) -> bool {
        std::mem::take(&mut self.progressed) || !self.running.is_empty()
    }

    pub fn begin(&mut self, conversation: &str) {
        self.note_progress();
        self.conversation = Some(conversation.into());
    }

    pub fn say(&mut self, more: &str) -> Result<(), Failure> {
        self.note_progress();
        self.reply += more;
        if self.reply.len() > MAX_REPLY_BYTES {
            let error = Error::new(format!(
                "the reply is larger than {} MiB",
                MAX_REPLY_BYTES >> 20
            ));
            return Err(Failure::new(FailureKind::Rejected, error));
        }
        (self.watch)(Activity::Text(more.into()));
        Ok(())
    }

    pub fn start_tool(&mut self, id: &str, name: &str, arguments: &Value) {
        self.reply.clear();
        let name = name
            .strip_prefix("mcp")
            .unwrap_or(name)
            .trim_start_matches('_');
        let name = name
            .strip_prefix(toolbox::NAME)
            .unwrap_or(name)
            .trim_start_matches('_')
            .to_owned();
        let subject = ["command", "filePath", "pattern"]
            .iter()
            .find_map(|key| arguments[key].as_str());
        let subject = text::one_line(text::head(subject.unwrap_or_default(), 200));
        let start = Timestamp::now();
        self.running.push(ToolCall {
            id: id.into(),
            name: name.clone(),
            start,
            end: start,
            failed: true,
            subagent: None,
        });
        (self.watch)(Activity::Tool { name, subject });
    }

    pub fn end_tool(&mut self, id: &str, failed: bool) {
        self.note_progress();
        let (ended, end) = (
            self.running.extract_if(.., |tool| tool.id == id),
            Timestamp::now(),
        );
        self.tools.extend(ended.map(|tool| ToolCall {
            end,
            failed,
            ..tool
        }));
    }

    pub fn retry(&mut self, cause: &str, at: Timestamp) {
        self.warning = cause.into();
        (self.watch)(Activity::Retrying {
            cause: cause.into(),
            at,
        });
    }

    /// What this turn's closed calls have used.
    pub fn counted(&self) -> Tokens {
        Earlier::default().and(&self.calls).tokens
    }

    /// Reports the call that is under way, if there is one.
    pub fn close_call(&mut self) {
        let Some(Call {
            model,
            tokens,
            cost,
        }) = self.call.take()
        else {
            return;
        };
        let end = Timestamp::now();
        let call = ModelCall {
            id: ids::random(24),
            conversation: self.conversation.clone().unwrap_or_default(),
            agent: self.agent.clone(),
            provider: self.program.name.into(),
            model: model.unwrap_or_else(|| UNKNOWN_MODEL.into()),
            start: std::mem::replace(&mut self.since, end),
            end,
            tokens,
            cost,
            text: self.reply.clone(),
            finish: self.finished.then(|| "stop".into()),
            error: None,
            tools: std::mem::take(&mut self.tools),
        };
        (self.watch)(Activity::Spent(Box::new(call.clone())));
        self.calls.push(call);
    }

    /// `outcome` is `None` if the turn was stopped.
    pub fn into_turn(mut self, outcome: Option<Result<(), Failure>>) -> Turn {
        self.tools.append(&mut self.running);
        // A model that has used tools was called, though the program never said at what cost.
        if !self.tools.is_empty() {
            self.call.get_or_insert_default();
        }
        self.close_call();
        Turn {
            conversation: self.conversation,
            reply: self.reply,
            calls: self.calls,
            failure: outcome.map_or(Some(Failure::stopped()), Result::err),
        }
    }
}
