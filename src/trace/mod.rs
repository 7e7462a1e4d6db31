//! What happened and what it cost: one trace for each task or `run`, kept as spans in a file.

mod file;
mod span;

pub use file::append;
pub use span::{Span, turn_spans};
