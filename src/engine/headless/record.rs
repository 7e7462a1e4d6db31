//! A turn as it unfolds, built from whatever an engine's program says.

use jiff::Timestamp;
use serde_json::Value;

use crate::engine::fault::Reporter;
use crate::engine::repetition::Fingerprint;
use crate::engine::{
    Activity, Failure, FailureKind, ModelCall, Prompt, Tokens, ToolCall, Turn, UNKNOWN_MODEL,
    toolbox,
};
use crate::sys::ids;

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
    pub program: Reporter<'a>,
    pub conversation: Option<String>,
    pub earlier: Earlier,
    pub call: Option<Call>,
    /// Whether the program's figure for the cost is money that is charged.
    pub is_billed: bool,
    /// When the program has said that a usage limit lifts.
    pub limit_lifts: Option<Timestamp>,
    /// The last error that the program reported and recovered from.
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
    /// Each with its arguments.
    running: Vec<(ToolCall, Value)>,
    tools: Vec<ToolCall>,
    progressed: bool,
}

impl<'a> Record<'a> {
    pub fn new(program: Reporter<'a>, prompt: &Prompt, watch: &'a mut dyn FnMut(Activity)) -> Self {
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

    /// Whether anything has happened since this was last asked. A running tool counts.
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
            return Err(Failure::too_large(MAX_REPLY_BYTES));
        }
        (self.watch)(Activity::Text(more.into()));
        Ok(())
    }

    pub fn start_tool(&mut self, id: &str, name: &str, arguments: &Value) {
        self.reply.clear();
        let name = ["mcp", toolbox::NAME].iter().fold(name, |name, prefix| {
            name.strip_prefix(prefix)
                .unwrap_or(name)
                .trim_start_matches('_')
        });
        let start = Timestamp::now();
        let tool = ToolCall {
            id: id.into(),
            name: name.into(),
            start,
            end: start,
            failed: true,
            subagent: None,
        };
        self.running.push((tool, arguments.clone()));
        let (name, subject) = (name.into(), toolbox::subject_of(arguments));
        (self.watch)(Activity::Tool { name, subject });
    }

    pub fn end_tool(&mut self, id: &str, failed: bool, result: &Value) {
        self.note_progress();
        for (tool, arguments) in self.running.extract_if(.., |(tool, _)| tool.id == id) {
            let call = Fingerprint::of(&tool.name, &arguments, &result.to_string());
            (self.watch)(Activity::ToolEnded {
                name: tool.name.clone(),
                call,
            });
            self.tools.push(ToolCall {
                end: Timestamp::now(),
                failed,
                ..tool
            });
        }
    }

    pub fn note_compaction(&mut self) {
        (self.watch)(Activity::Compacted);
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
        let Some(open) = self.call.take() else {
            return;
        };
        let end = Timestamp::now();
        let call = ModelCall {
            id: ids::random(24),
            conversation: self.conversation.clone().unwrap_or_default(),
            agent: self.agent.clone(),
            provider: self.program.name.into(),
            model: open.model.unwrap_or_else(|| UNKNOWN_MODEL.into()),
            start: std::mem::replace(&mut self.since, end),
            end,
            tokens: open.tokens,
            cost: open.cost,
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
        let failure = outcome.map_or(Some(Failure::stopped()), Result::err);
        let was_cut_off = matches!(
            failure.as_ref().map(|it| it.kind),
            Some(FailureKind::Stopped | FailureKind::Stalled | FailureKind::TimedOut)
        );
        let was_waiting = self.conversation.is_some() && self.running.is_empty() && !self.finished;
        self.tools
            .extend(self.running.drain(..).map(|(tool, _)| tool));
        // A model that has used tools was called, though the program never said at what cost.
        if !self.tools.is_empty() {
            self.call.get_or_insert_default();
        }
        let is_known = self.call.as_ref().is_none_or(|it| it.tokens.total() > 0);
        self.close_call();
        // A call that was still under way when the turn ended counts too.
        if was_cut_off && was_waiting && is_known {
            self.call = Some(Call::default());
            self.close_call();
        }
        Turn {
            conversation: self.conversation,
            reply: self.reply,
            calls: self.calls,
            failure,
        }
    }
}
