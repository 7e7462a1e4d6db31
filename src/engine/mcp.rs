//! An MCP server that a task has asked for, in terms that hold for any engine.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone)]
pub struct McpServer {
    /// Letters, digits, `-` and `_`.
    pub name: String,
    pub transport: Transport,
}

/// As OpenCode's configuration writes it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Transport {
    Local {
        /// Never empty.
        command: Vec<String>,
        #[serde(default)]
        environment: BTreeMap<String, String>,
        /// In the user's own project: the server runs outside the sandbox, so never in a checkout.
        #[serde(default)]
        cwd: PathBuf,
    },
    Remote {
        url: String,
        #[serde(default)]
        headers: BTreeMap<String, String>,
    },
}

impl McpServer {
    /// `state` is as either version of OpenCode reports it. A failure affects only this task.
    pub fn require_connected(&self, state: &serde_json::Value) -> Result<(), super::Failure> {
        if state["status"] == "connected" {
            return Ok(());
        }
        let cause = state["error"].as_str().or(state["status"].as_str());
        let error = crate::error::Error::new(cause.unwrap_or("OpenCode does not list it"))
            .context(format!("the MCP server `{}` did not start", self.name));
        Err(super::Failure::new(super::FailureKind::Rejected, error))
    }
}
