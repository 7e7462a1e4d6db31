//! The harness, and the stand-ins for a model and for GitHub.

mod outcome;
mod world;

pub use outcome::Outcome;
pub use world::World;
