//! The team as its Markdown files describe it.

mod config;
pub mod edit;
#[cfg(test)]
mod fuzz;
pub mod markdown;
mod member;
pub mod memory;
pub mod names;
mod project;
pub mod roster;
pub mod routing;
#[expect(clippy::module_inception, reason = "the file is named after its type")]
mod team;

pub use config::Config;
pub use member::Member;
pub use project::Project;
pub use team::{Problem, Team};

pub const ROSTER: &str = "team.md";
pub const ROUTING: &str = "routing.md";
/// The old and new tags of members, while a theme is applied.
pub const MENTIONS: &str = "mentions.md";
