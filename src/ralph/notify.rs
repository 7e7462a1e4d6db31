//! Handing events to the user's `notify` command, in order, without ever holding up the work.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use tokio::sync::mpsc::{Receiver, Sender, channel};
use tokio::task::JoinHandle;

use crate::settings::UserCommand;
use crate::task::State;
use crate::ui;

/// How long the command may take for one event, and at the end for all that are left.
const LIMIT: Duration = Duration::from_secs(10);
const MAX_WAITING: usize = 1000;

/// The kinds of event that a person may want to hear of at once.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Notice {
    Started,
    Error,
    Warning,
    /// The watcher itself pauses, resumes or stops.
    Watch,
    /// A task has come to this state, whose name is the event's.
    #[serde(untagged)]
    Reached(State),
}

pub struct Notifier {
    project: PathBuf,
    queue: Sender<String>,
    sender: JoinHandle<()>,
    last_error: RefCell<Option<(Option<u64>, String)>>,
}

impl Notifier {
    pub fn start(command: &UserCommand, project: &Path) -> Self {
        let (queue, waiting) = channel(MAX_WAITING);
        let sender = tokio::spawn(deliver_all(command.clone(), project.to_owned(), waiting));
        Self {
            project: project.to_owned(),
            queue,
            sender,
            last_error: RefCell::default(),
        }
    }

    pub fn send(&self, notice: Notice, issue: Option<u64>, text: String) {
        // An outage gives the same error at every poll.
        let error = (notice == Notice::Error).then(|| (issue, text.clone()));
        if self.last_error.replace(error.clone()) == error && error.is_some() {
            return;
        }
        let mut message = serde_json::json!({ "event": notice, "issue": issue, "text": text });
        message["project"] = self.project.to_string_lossy().into();
        message["at"] = format!("{:.0}", Timestamp::now()).into();
        if self.queue.try_send(format!("{message}\n")).is_err() {
            ui::warn("your `notify` command is too far behind, so it misses an event");
        }
    }

    pub async fn finish(mut self) {
        drop(self.queue);
        if tokio::time::timeout(LIMIT, &mut self.sender).await.is_err() {
            self.sender.abort();
            // The command is killed only when the aborted task has been dropped.
            let _ = self.sender.await;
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
