//! The team as its Markdown files describe it.

mod project;

pub use project::Project;
