//! The agent programs that talk to models.

pub mod opencode;
mod turn;
mod watchdog;

pub use turn::*;
