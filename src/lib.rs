//! A lasting team of AI agents for a repository. `docs/architecture.md` maps the modules.

mod actions;
mod cli;
mod dash;
mod delegation;
mod engine;
mod error;
mod git;
mod github;
mod ledger;
mod mcp;
mod monitor;
mod ralph;
mod release;
mod report;
mod runner;
mod sandbox;
mod scaffold;
mod settings;
mod share;
mod standalone;
mod sys;
mod task;
mod team;
mod templates;
mod trace;
mod ui;
mod workflow;
mod workspace;

pub use cli::main;
