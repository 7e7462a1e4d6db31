//! What the team has decided and learned. Markdown is the truth; the index is only a cache.

mod age;
mod decide;
mod emails;
mod entry;
mod file;
#[cfg(test)]
mod fuzz;
mod heading;
mod inbox;
mod index;
mod nap;
mod passage;
mod prompt;
mod query;
mod scribe;
mod source;

pub use decide::{Decision, Recorded, decide};
pub use emails::scrub_emails;
pub use index::{Search, find, forget, newest};
pub use nap::nap;
pub use passage::Passage;
pub use prompt::relevant;
pub use scribe::log_entry;
pub use source::{Kind, LogFile};
