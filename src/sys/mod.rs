//! The operating system: files, locks, paths and child processes. Knows nothing of teams or tasks.

pub mod changes;
pub mod document;
pub mod files;
pub mod ids;
pub mod lock;
pub mod mark;
pub mod paths;
pub mod process;
pub mod secrets;
pub mod text;
