//! The agent programs that talk to models.

mod turn;

pub use turn::*;
