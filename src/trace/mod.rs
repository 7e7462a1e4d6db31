//! What happened and what it cost: one trace for each task, `run` or turn in OpenCode, kept as
//! spans in a file.

mod file;
mod group;
mod history;
mod ingest;
mod lines;
pub mod otlp;
mod project_dirs;
mod reader;
mod recording;
mod span;
mod turn;
pub mod usage;
mod warnings;
mod waterfall;

pub use file::SpanFile;
pub use group::{Trace, Usage};
pub use history::{History, Selection};
pub use ingest::ingest;
pub use project_dirs::{ProjectDirs, find_databases};
pub use reader::Position;
pub use recording::{Recording, append};
pub use span::Span;
pub use turn::turn_spans;
pub use waterfall::Row;
