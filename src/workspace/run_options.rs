//! The flags of a command that has tasks worked.

use crate::settings::Settings;

#[derive(Debug, Clone, Default)]
pub struct RunOptions {
    /// Counts only while this command is the runner.
    pub jobs: Option<usize>,
    /// An OpenCode server to use instead of a private one.
    pub url: Option<String>,
    pub no_sandbox: bool,
}

impl RunOptions {
    pub fn jobs(&self, settings: &Settings) -> usize {
        self.jobs.unwrap_or_else(|| settings.jobs())
    }

    pub fn wants_sandbox(&self, settings: &Settings) -> bool {
        !self.no_sandbox && settings.sandbox.is_enabled()
    }
}
