//! What all requests share.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use tokio::sync::RwLock;

use super::gate::Gate;
use crate::error::Result;
use crate::team::Project;
use crate::workspace::{RunOptions, Workspace};

pub struct Site {
    pub project: Project,
    pub options: RunOptions,
    pub gate: Gate,
    /// Goes up whenever the ledger has been written.
    pub changes: AtomicU64,
    /// Each action holds it shared, so that shutdown can wait for them all.
    pub acting: Arc<RwLock<()>>,
}

impl Site {
    /// Runs `job` on a thread of its own, so a slow page holds up no other and a closed tab cannot
    /// cut a merge short. The workspace is fresh, so its settings are those of this moment.
    pub async fn with_workspace<T: Send + 'static>(
        &self,
        job: impl AsyncFnOnce(&Workspace) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (project, runtime) = (self.project.clone(), tokio::runtime::Handle::current());
        let work = move || runtime.block_on(async { job(&Workspace::open(project).await?).await });
        tokio::task::spawn_blocking(work).await?
    }
}
