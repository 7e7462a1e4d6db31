//! OpenCode, through the HTTP API of `opencode serve`.

mod agents;
mod client;
mod conversation;
mod events;
mod failure;
mod private_config;
mod project_files;
mod serve;
mod task_server;
mod transcript;
mod wire;

pub use task_server::{TaskServer, TaskServerConfig};
