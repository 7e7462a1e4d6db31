//! The harness, and the stand-ins for a model and for GitHub.

mod hermetic;
mod model;
mod opencode;
mod outcome;
mod processes;
mod wait;
mod world;

pub use model::{Model, Request, bash};
pub use opencode::{OpenCode, free_port};
pub use outcome::Outcome;
pub use processes::{is_running, signal};
pub use wait::wait_until;
pub use world::World;
