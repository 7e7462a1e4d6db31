//! OpenCode, through the HTTP API of `opencode serve`.

mod agents;
mod client;
mod conversation;
pub mod database;
mod events;
mod failure;
pub mod for_others;
pub mod guard;
mod kept;
mod private_config;
mod program;
pub mod project_files;
mod retention;
mod serve;
mod shared;
mod task_server;
mod transcript;
pub mod wire;

pub use conversation::Approver;
pub use program::{Major, Program, TESTED_VERSION, install_command};
pub use project_files::PLUGIN_FILE;
pub use serve::fail_fast_when_offline;
pub use shared::SharedServer;
pub use task_server::{TaskServer, TaskServerConfig};
