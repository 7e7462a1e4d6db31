//! `[panes]`, for `monitor --panes`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::engines::Words;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PaneSettings {
    /// Opens a pane or window, and runs there the arguments that are added to it.
    pub command: Option<Words>,
    /// How long a pane stays after work on its task has stopped.
    close_seconds: u32,
}

impl Default for PaneSettings {
    fn default() -> Self {
        Self {
            command: None,
            close_seconds: 60,
        }
    }
}

impl PaneSettings {
    pub fn linger(&self) -> Duration {
        Duration::from_secs(self.close_seconds.into())
    }
}
