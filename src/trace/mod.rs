//! What happened and what it cost: one trace for each task or `run`, kept as spans in a file.

mod file;
mod group;
mod lines;
pub mod otlp;
mod places;
mod span;
pub mod usage;

pub use file::{SpanFile, append};
pub use group::{Trace, Usage};
pub use places::{Places, find_database};
pub use span::{Span, turn_spans};
