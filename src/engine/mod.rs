//! The agent programs that talk to models.

pub mod opencode;
mod quota;
mod turn;
mod watchdog;

pub use quota::is_out_of_quota;
pub use turn::*;
