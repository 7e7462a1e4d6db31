//! Workflows: a file of commands, prompts and tasks, run in order and resumed after a stop.

mod after_step;
mod catalog;
mod checkpoint;
mod command;
mod file;
mod health;
mod prepare;
mod report;
mod risks;
mod run;
mod saved_run;
mod step;
mod tasks;
mod template;
#[cfg(test)]
mod tests;
mod words;

pub use catalog::Source;
pub use report::RunReport;
pub use run::{Options, Run};
pub use saved_run::{SavedRun, latest, lock};

/// The most that is kept of what a command prints. A task's report has the same limit.
const MAX_VALUE_BYTES: usize = 256 << 10;
