//! Why a step ended without a result, and whether that concerns one task or all.

use tokio_util::sync::CancellationToken;

use crate::error::{Error, Kind, Result};
use crate::sys::secrets;
use crate::task::{Hold, NeedKind};

pub enum StepError {
    /// The job was told to stop. The step is due again.
    Stopped,
    /// This task waits, or needs the user. The others go on.
    Held(Hold),
    /// Every task would meet this, so the run ends.
    Fatal(Error),
}

impl StepError {
    pub fn needs_you(kind: NeedKind, reason: impl Into<String>, way_out: &str) -> Self {
        Self::Held(Hold::needs_you(kind, reason, way_out))
    }
}

impl From<Error> for StepError {
    fn from(error: Error) -> Self {
        if error.kind == Kind::Storage {
            Self::Fatal(error)
        } else if error.is_disk_full() {
            Self::Fatal(error.of_storage())
        } else {
            Self::Held(hold_for(error))
        }
    }
}

/// Makes a task need the user, with the error as the reason and its hint as the way out.
pub fn hold_for(mut error: Error) -> Hold {
    let way_out = error.hint.take().unwrap_or("remove the cause".into());
    let reason = secrets::scrub(&error.to_string());
    Hold::needs_you(NeedKind::Other, reason, &way_out)
}

/// Drops `work` as soon as the job is told to stop. Not for a prompt, which the engine must abort.
pub async fn unless_stopped<T>(
    stop: &CancellationToken,
    work: impl Future<Output = Result<T>>,
) -> Result<T, StepError> {
    let outcome = stop.run_until_cancelled(work).await;
    Ok(outcome.ok_or(StepError::Stopped)??)
}
