//! Keeping slow file work off the one thread that runs every job and notices Ctrl-C.

use crate::error::Result;

/// Runs `work` on another thread. If the future is dropped, `work` goes on and its result is lost.
pub async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}
