//! What the team has decided and learned. Markdown is the truth; the index is only a cache.

mod entry;
mod heading;
mod index;
mod passage;
mod prompt;
mod query;
mod scribe;
mod source;

pub use index::{Search, find};
pub use passage::Passage;
pub use prompt::relevant;
pub use scribe::log_entry;
pub use source::LogFile;
