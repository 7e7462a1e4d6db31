//! A lasting team of AI agents for a repository. `docs/architecture.md` maps the modules.

mod app;
mod cli;
mod dash;
mod engine;
mod error;
mod git;
mod github;
mod mcp;
mod monitor;
mod ralph;
mod release;
mod runner;
mod scaffold;
mod settings;
mod share;
mod store;
mod sys;
mod task;
mod team;
mod templates;
mod trace;
mod ui;

pub use cli::main;
