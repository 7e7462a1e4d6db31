//! The flags of a command that has tasks worked.

#[derive(Debug, Clone, Default)]
pub struct RunOptions {
    /// Counts only while this command is the runner.
    pub jobs: Option<usize>,
    /// An OpenCode server to use instead of a private one.
    pub url: Option<String>,
    pub no_sandbox: bool,
}
