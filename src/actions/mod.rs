//! What a user or an agent window can do to a task. The CLI, MCP, dashboard and monitor all call these.

pub mod tasks;
pub mod windows;
