//! Everything that a watcher says while it runs passes through here.

use std::io::Write;
use std::path::Path;

use serde::Serialize;

use super::notify::Notifier;
use crate::error::{Context, Error, Result};
use crate::sys::secrets;
use crate::ui;
use crate::workspace::Workspace;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Level {
    /// Nothing
    None,
    /// Errors, starts, stops and each task's progress
    Important,
    /// Also each poll, and the text that each task is given
    All,
}

/// An event that a person may want to hear of at once.
#[derive(Debug, Serialize)]
pub struct Notice {
    /// `started`, `ready`, `needs-you`, `merged`, `stopped`, `discarded`, `error`, `warning` or `watch`.
    pub event: String,
    pub issue: Option<u64>,
    pub text: String,
}

pub struct Journal {
    level: Level,
    verbose: bool,
    file: Option<fs_err::File>,
    notifier: Option<Notifier>,
}

impl Notice {
    pub fn about(event: &str, issue: Option<u64>, text: impl AsRef<str>) -> Self {
        Self {
            event: event.into(),
            issue,
            text: secrets::scrub(text.as_ref()),
        }
    }
}

impl Journal {
    pub fn open(level: Level, verbose: bool, path: Option<&Path>) -> Result<Self> {
        let file = path.map(|path| {
            fs_err::OpenOptions::new()
                .create(true)
                .append(true)
                .open(path)
        });
        Ok(Self {
            level,
            verbose,
            notifier: None,
            file: file.transpose().context(|| "cannot open the log file")?,
        })
    }

    /// From now on, events also go to the user's `notify` command, if they have one.
    pub fn start_notifying(&mut self, workspace: &Workspace) {
        let command = workspace.settings.notify.as_ref();
        self.notifier = command.map(|command| Notifier::start(command, &workspace.project.root));
    }

    pub async fn close(self) {
        if let Some(notifier) = self.notifier {
            notifier.finish().await;
        }
    }

    /// For an error that the command goes on to print itself.
    pub fn halted(&self, error: &Error) {
        self.notify(&Notice::about(
            "error",
            None,
            format!("Ralph has stopped: {error}"),
        ));
    }

    fn notify(&self, notice: &Notice) {
        if let Some(notifier) = &self.notifier {
            notifier.send(notice);
        }
    }

    pub fn tell(&self, notice: Notice) {
        self.notify(&notice);
        let issue = notice
            .issue
            .map(|number| format!("#{number} "))
            .unwrap_or_default();
        self.progress(&format!("{issue}{}", notice.text));
    }

    pub fn failed(&self, issue: Option<u64>, error: &Error) {
        self.tell(Notice::about("error", issue, format!("error: {error}")));
    }

    pub fn progress(&self, line: &str) {
        self.write(self.level >= Level::Important, line);
    }

    pub fn detail(&self, line: &str) {
        self.write(self.level >= Level::All, line);
    }

    pub fn debug(&self, line: &str) {
        self.write(self.verbose, &format!("debug: {line}"));
    }

    fn write(&self, wanted: bool, line: &str) {
        if !wanted {
            return;
        }
        let time = jiff::ZonedDateTime::now().strftime("%F %T");
        let line = format!(
            "{time} {}",
            ui::printable(&secrets::scrub(line)).replace('\n', "\n    ")
        );
        ui::note(&line);
        if let Some(Err(error)) = self.file.as_ref().map(|mut file| writeln!(file, "{line}")) {
            ui::warn(error);
        }
    }
}
