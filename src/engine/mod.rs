//! The agent programs that talk to models.

pub mod config;
mod environment;
mod fault;
pub mod headless;
mod mcp;
pub mod offer;
pub mod opencode;
mod repetition;
mod reset_time;
mod supervisor;
pub mod toolbox;
mod turn;
mod watchdog;

use futures_util::future::LocalBoxFuture;
use tokio_util::sync::CancellationToken;

pub use fault::is_out_of_quota;
pub use mcp::{McpServer, Transport};
pub use repetition::Fingerprint;
pub use supervisor::supervise;
pub use turn::*;

pub trait Engine {
    /// Runs one turn of a task, telling `watch` what happens. The model's only tools are those at
    /// `toolbox`, and the prompt's MCP servers.
    fn prompt<'a>(
        &'a self,
        prompt: &'a Prompt,
        toolbox: &'a toolbox::Endpoint,
        watch: &'a mut dyn FnMut(Activity),
        stop: &'a CancellationToken,
    ) -> LocalBoxFuture<'a, Turn>;

    /// Whether a turn with no reply has gone wrong.
    fn always_replies(&self) -> bool {
        true
    }
}
