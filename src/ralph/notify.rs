//! Handing events to the user's `notify` command, in order, without ever holding up the work.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::mpsc::{Receiver, Sender, channel};
use tokio::task::JoinHandle;

use super::journal::Notice;
use crate::settings::UserCommand;
use crate::ui;

/// For one event, and at the end for all that are left.
const LIMIT: Duration = Duration::from_secs(10);
const MOST_WAITING: usize = 1000;

pub struct Notifier {
    project: PathBuf,
    queue: Sender<String>,
    courier: JoinHandle<()>,
    last_error: RefCell<Option<(Option<u64>, String)>>,
}

impl Notifier {
    pub fn start(command: &UserCommand, project: &Path) -> Self {
        let (queue, waiting) = channel(MOST_WAITING);
        let courier = tokio::spawn(deliver_all(command.clone(), project.to_owned(), waiting));
        Self {
            project: project.to_owned(),
            queue,
            courier,
            last_error: RefCell::default(),
        }
    }

    pub fn send(&self, notice: &Notice) {
        // An outage gives the same error at every poll.
        let error = (notice.event == "error").then(|| (notice.issue, notice.text.clone()));
        if self.last_error.replace(error.clone()) == error && error.is_some() {
            return;
        }
        let mut message = serde_json::json!(notice);
        message["project"] = self.project.to_string_lossy().into();
        message["at"] = format!("{:.0}", Timestamp::now()).into();
        if self.queue.try_send(format!("{message}\n")).is_err() {
            ui::warn("your `notify` command is too far behind, so it misses an event");
        }
    }

    pub async fn finish(mut self) {
        drop(self.queue);
        if tokio::time::timeout(LIMIT, &mut self.courier)
            .await
            .is_err()
        {
            self.courier.abort();
            // Only once it has unwound is its command ended.
            let _ = self.courier.await;
            ui::warn("your `notify` command is too slow, so it misses the last events");
        }
    }
}

async fn deliver_all(command: UserCommand, project: PathBuf, mut waiting: Receiver<String>) {
    while let Some(message) = waiting.recv().await {
        if let Err(error) = command.run(&project, message.as_bytes(), LIMIT).await {
            ui::warn(error.context("your `notify` command failed"));
        }
    }
}
