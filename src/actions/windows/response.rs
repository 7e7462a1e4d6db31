//! What a window is told after acting on a task.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use crate::actions::tasks::Summary;
use crate::task::Task;

#[derive(Serialize)]
pub struct Response {
    #[serde(flatten)]
    pub task: Summary,
    /// Where the window is to work.
    pub checkout: Option<PathBuf>,
    pub message: String,
}

impl Response {
    pub fn new(task: &Task, next: impl fmt::Display) -> Self {
        Self {
            message: format!("{}\n{next}", task.row()),
            task: Summary::of(task),
            checkout: None,
        }
    }
}

impl fmt::Display for Response {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}
