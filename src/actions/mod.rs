//! What a user or an agent window can do to a task. The CLI, MCP, dashboard and monitor all call these.

mod caller;
mod decision;
pub mod tasks;
mod terms;
mod window_name;
pub mod windows;

pub use caller::Caller;
pub use decision::permit_agent_decision;
pub use terms::Terms;
