//! Ralph: feeds the ledger from GitHub, and tells GitHub what came of it.
//!
//! `survey` reads GitHub into one `Case` per issue. `decide` is a pure function from a case to its
//! next action. `attend` claims the issue, reads it again and acts, one repeatable action at a time.

mod advice;
mod attend;
mod authority;
mod background;
mod case;
mod ci;
mod decide;
mod handover;
mod heartbeat;
mod intake;
mod journal;
mod lease;
mod merge;
mod notify;
mod options;
mod outlook;
mod pace;
mod publish;
pub mod pull_text;
mod question;
mod report;
mod status_comment;
mod survey;
mod sweep;
mod vouching;
mod watch;

pub use advice::missing_reviewers;
pub use background::detach;
pub use heartbeat::{Backend, Status};
pub use journal::{Journal, Level};
pub use options::{Options, Scope, Window};
pub use report::Report;
pub use status_comment::recorded::recorded_tasks;
pub use watch::{Ending, connect, is_watched, stop_file, watch};
