//! The team as its Markdown files describe it.

mod config;
pub mod markdown;
mod member;
pub mod memory;
pub mod names;
mod project;
pub mod roster;
pub mod routing;
mod squad;

pub use config::Config;
pub use member::Member;
pub use project::Project;
pub use routing::Route;
pub use squad::{Problem, Team};
