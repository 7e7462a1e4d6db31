//! The agent programs that talk to models.

pub mod headless;
mod mcp;
pub mod offer;
pub mod opencode;
mod quota;
pub mod toolbox;
mod turn;
mod watchdog;

use futures_util::future::LocalBoxFuture;
use tokio_util::sync::CancellationToken;

pub use mcp::{McpServer, Transport};
pub use quota::is_out_of_quota;
pub use turn::*;

pub trait Engine {
    /// Runs one turn, telling `watch` what happens. When it returns, nothing of the turn still runs.
    fn prompt<'a>(
        &'a self,
        prompt: &'a Prompt,
        watch: &'a mut dyn FnMut(Activity),
        stop: &'a CancellationToken,
    ) -> LocalBoxFuture<'a, Turn>;
}
