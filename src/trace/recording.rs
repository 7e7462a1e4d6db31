//! Spans of our own work, written as it happens.

use jiff::Timestamp;

use super::{Span, SpanFile, otlp};
use crate::error::Result;
use crate::sys::lock::Lock;
use crate::team::Project;

const LOCK: &str = "recording.lock";

/// Held from before a prompt until its spans are appended. OpenCode's database shows the same
/// calls meanwhile, and this lock keeps `ingest` from adding them twice. A killed process releases it.
pub struct Recording {
    _shared: Lock,
}

impl Recording {
    pub fn begin(project: &Project) -> Result<Self> {
        let file = SpanFile::of(project)?;
        file.make_folder()?;
        // Sends the collector any backlog while the model is working.
        otlp::send_in_background(project);
        let _shared = Lock::share(&file.beside(LOCK))?;
        Ok(Self { _shared })
    }

    /// The present time, if nothing is being recorded.
    pub(super) fn quiet_moment(file: &SpanFile) -> Result<Option<Timestamp>> {
        let alone = Lock::try_acquire(&file.beside(LOCK))?;
        Ok(alone.as_ref().map(|_| Timestamp::now()))
    }
}

/// Writes the spans to the file, and sends them to the user's collector if there is one.
pub fn append(project: &Project, spans: &[Span]) -> Result<()> {
    SpanFile::of(project)?.append(spans)?;
    otlp::send_in_background(project);
    Ok(())
}
