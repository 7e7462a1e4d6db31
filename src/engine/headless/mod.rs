//! Engines that are a program started for each prompt: Claude Code, Codex, Gemini CLI, or any other.

mod child;
mod claude;
mod codex;
mod command;
mod failure;
#[cfg(test)]
mod fuzz;
mod gemini;
mod launch_dir;
mod record;
mod vendor;
mod vendor_engine;

pub use claude::{Claude, Payer};
pub use codex::{Codex, CodexUsage};
pub use command::CommandEngine;
pub use gemini::Gemini;
pub use vendor_engine::Headless;
