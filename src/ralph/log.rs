//! The watcher's log. All that it prints while it runs, or hands to `notify`, passes through here.

use std::io::Write;
use std::path::Path;

use super::notify::{Notice, Notifier};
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

pub struct Log {
    level: Level,
    verbose: bool,
    file: Option<fs_err::File>,
    notifier: Option<Notifier>,
}

impl Log {
    pub fn open(level: Level, verbose: bool, path: Option<&Path>) -> Result<Self> {
        let mut options = fs_err::OpenOptions::new();
        let file = path.map(|path| options.create(true).append(true).open(path));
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

    /// Tells the user's `notify` command, and writes nothing to the log.
    pub(super) fn notify(&self, notice: Notice, issue: Option<u64>, text: &str) {
        if let Some(notifier) = &self.notifier {
            notifier.send(notice, issue, secrets::scrub(text));
        }
    }

    /// Writes to the log, and tells the user's `notify` command.
    pub(super) fn announce(&self, notice: Notice, issue: Option<u64>, text: &str) {
        self.notify(notice, issue, text);
        let issue = issue.map_or(String::new(), |number| format!("#{number} "));
        self.progress(&format!("{issue}{text}"));
    }

    pub fn failed(&self, issue: Option<u64>, error: &Error) {
        self.announce(Notice::Error, issue, &format!("error: {error}"));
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
        let line = ui::printable(&secrets::scrub(line)).replace('\n', "\n    ");
        let line = format!("{time} {line}");
        ui::note(&line);
        if let Some(Err(error)) = self.file.as_ref().map(|mut file| writeln!(file, "{line}")) {
            ui::warn(error);
        }
    }
}
