//! A lasting team of AI agents for a repository. `docs/architecture.md` maps the modules.

mod cli;
mod engine;
mod error;
mod sys;
mod team;
mod templates;
mod ui;

pub use cli::main;
