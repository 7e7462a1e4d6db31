//! What a host tells the hook and what the hook answers, apart from any host's format.

use super::tool_call::ToolCall;
use crate::engine::opencode::Major;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Host {
    /// The plugin that `mcp install opencode` writes
    Opencode,
    /// The hooks that `mcp install claude` writes
    Claude,
}

/// The host and its version, which decide how the coordinator is told to hand work out.
#[derive(Clone, Copy)]
pub enum Caller {
    Opencode(Major),
    Claude,
}

pub enum Event {
    /// The conversation began, or was compacted.
    Start,
    /// The person spoke.
    Prompt,
    Before(ToolCall),
    /// Only for a call that succeeded.
    After(ToolCall),
}

pub enum Answer {
    Nothing,
    State(String),
    Advice(String),
    Block(String),
}
