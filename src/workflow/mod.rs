//! Workflows: a file of commands, prompts and tasks, run in order and resumed after a stop.

mod catalog;
mod checkpoint;
mod command;
mod file;
mod filing;
mod health;
mod prepare;
mod record;
mod report;
mod risks;
mod run;
mod step;
mod tasks;
mod template;
#[cfg(test)]
mod tests;
mod words;

pub use catalog::Source;
pub use record::{Record, latest, lock};
pub use report::Report;
pub use run::{Options, Run};

/// The most that is kept of what a command prints. A task's report has the same limit.
const MAX_VALUE_BYTES: usize = 256 << 10;
