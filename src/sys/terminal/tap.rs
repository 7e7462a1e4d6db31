//! A pseudo-terminal that copies a program's output to the real one, and knows what it shows.

use std::fs::File;
use std::io::{Read, stdout};
use std::num::NonZeroU16;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Arc;
use std::time::Duration;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Signal, kill_current_process_group};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{OptionalActions, tcgetattr, tcgetwinsize, tcsetattr, tcsetwinsize};
use tokio::process::Command;
use tokio::sync::watch;

use super::Judge;
use crate::error::Result;
use crate::ui;

/// How long to wait for the last output, if a child of the program keeps the terminal open.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Tap {
    ours: Arc<File>,
    kept: watch::Receiver<Option<String>>,
}

impl Tap {
    pub fn attach(command: &mut Command, judge: Judge) -> Result<Self> {
        let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        fcntl_setfd(&ours, FdFlags::CLOEXEC)?;
        grantpt(&ours)?;
        unlockpt(&ours)?;
        let mut options = File::options();
        options
            .read(true)
            .write(true)
            .custom_flags(rustix::fs::OFlags::NOCTTY.bits().cast_signed());
        let theirs = options.open(ptsname(&ours, Vec::new())?.to_str()?)?;
        let mut modes = tcgetattr(&theirs)?;
        modes.make_raw();
        tcsetattr(&theirs, OptionalActions::Now, &modes)?;
        tcsetwinsize(&theirs, tcgetwinsize(stdout())?)?;
        command.stdout(theirs);

        let (ours, (keep, kept)) = (Arc::new(File::from(ours)), watch::channel(None));
        let source = Arc::clone(&ours);
        std::thread::spawn(move || copy(&source, &judge, &keep));
        Ok(Self { ours, kept })
    }

    /// The program got the resize signal before this pseudo-terminal was resized, so send it again.
    pub fn resize(&self) -> Result<()> {
        let size = tcgetwinsize(stdout())?;
        if size != tcgetwinsize(&self.ours)? {
            tcsetwinsize(&self.ours, size)?;
            kill_current_process_group(Signal::WINCH)?;
        }
        Ok(())
    }

    pub async fn finish(mut self) -> Option<String> {
        let _ = tokio::time::timeout(PATIENCE, self.kept.wait_for(|_| false)).await;
        self.kept.borrow().clone()
    }
}

fn copy(mut source: &File, judge: &Judge, keep: &watch::Sender<Option<String>>) {
    let (mut terminal, mut buffer) = (vt100::Parser::default(), vec![0; 64 << 10]);
    while let Ok(length @ 1..) = source.read(&mut buffer) {
        // Keep reading even if the real terminal has gone, or the program would block.
        let _ = ui::bytes(&buffer[..length]);
        if let Ok(size) = tcgetwinsize(source)
            && let Some((lines, columns)) =
                NonZeroU16::new(size.ws_row).zip(NonZeroU16::new(size.ws_col))
            && terminal.screen().size() != (lines, columns)
        {
            terminal.screen_mut().set_size(lines, columns);
        }
        // The real terminal starts a new line at its left edge, unless the program has said not to.
        for line in buffer[..length].split_inclusive(|byte| *byte == b'\n') {
            terminal.process(line);
            terminal.process(if line.ends_with(b"\n") { b"\r" } else { b"" });
        }
        let screen = terminal.screen().contents();
        if judge(&screen) {
            keep.send_replace(Some(screen));
        }
    }
}
