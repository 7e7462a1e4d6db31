//! OpenCode, through the HTTP API of `opencode serve`.
//!
//! `v1/` and `v2/` hold all that differs between its two versions, behind [`api::Api`].

mod api;
mod casting;
mod client;
mod conversation;
pub mod database;
mod events;
mod models;
mod persistent_server;
mod private_project;
mod program;
mod retention;
mod serve;
mod service;
mod shared;
mod task_server;
mod transcript;
mod update;
mod v1;
mod v2;

pub use super::config::files::PLUGIN_FILE;
pub use conversation::Approver;
pub use models::Catalog;
pub use program::{Major, Program, TESTED_VERSION, install_command};
pub use shared::SharedServer;
pub use task_server::{TaskServer, TaskServerConfig};
pub use v2::plugins::project_plugin_failure;

const REPORTER: super::fault::Reporter = super::fault::Reporter {
    name: "OpenCode",
    login: "sign in with `opencode auth login`",
};
