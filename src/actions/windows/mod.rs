//! Other agents' windows as workers: joining, working a task, and mail.

mod assign;
mod backup;
mod mail;
mod presence;
mod work;

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

pub use super::caller::refuse_workers;
pub use assign::assign;
pub use backup::{restore, save};
pub use mail::{reply, send};
pub use presence::{
    Overview, PING_SECONDS, WindowStatus, has_duties, join, leave, overview, ping, statuses,
};
pub use work::{acknowledge, close, deliver, review, start};

use super::tasks::Summary;
use crate::task::Task;

/// What a window is told after acting on a task.
#[derive(Serialize)]
pub struct Response {
    #[serde(flatten)]
    task: Summary,
    /// Where the window is to work.
    checkout: Option<PathBuf>,
    message: String,
}

impl Response {
    fn new(task: &Task, next: impl fmt::Display) -> Self {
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
