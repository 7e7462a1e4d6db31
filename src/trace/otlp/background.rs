//! Sending on a thread of its own, so that no work waits for a collector.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Mutex, Once, PoisonError};
use std::time::{Duration, Instant};

use super::outbox::{KEPT, Round, TIMEOUT};
use super::{Collector, Outbox, warn_of_committed_endpoint};
use crate::error::{Error, Result};
use crate::sys::files;
use crate::team::Project;
use crate::ui;

/// How long a command that is done waits for its last spans to go.
const AT_EXIT: Duration = Duration::from_millis(1500);
const AT_EXIT_IF_DOWN: Duration = Duration::from_millis(100);

static START: Once = Once::new();
static SENDER: Mutex<Option<Sender>> = Mutex::new(None);

struct Sender {
    wake: SyncSender<()>,
    /// Disconnected when the thread has ended.
    ended: Receiver<()>,
    down_flag: PathBuf,
    address: String,
}

/// Wakes the thread that sends new spans. Does nothing if the user has named no collector.
pub fn send_in_background(project: &Project) {
    let mut sender = SENDER.lock().unwrap_or_else(PoisonError::into_inner);
    START.call_once(|| match start(project) {
        Ok(started) => *sender = started,
        Err(error) => warn_once(&error.context("spans are not being sent")),
    });
    if let Some(sender) = &*sender {
        // If the channel is full, the thread is about to wake anyway.
        let _ = sender.wake.try_send(());
    }
}

/// Gives the last spans a moment to go. Called once, as the process ends.
pub fn settle() {
    let Some(sender) = SENDER.lock().unwrap_or_else(PoisonError::into_inner).take() else {
        return;
    };
    drop(sender.wake);
    let is_down = sender.down_flag.exists();
    let patience = if is_down { AT_EXIT_IF_DOWN } else { AT_EXIT };
    if sender.ended.recv_timeout(patience) == Err(RecvTimeoutError::Timeout) {
        let _ = files::write(&sender.down_flag, "");
        warn_once(
            &Error::new(format!("some spans have not reached {}", sender.address)).hint(KEPT),
        );
    }
}

fn warn_once(error: &Error) {
    static WARNED: Once = Once::new();
    WARNED.call_once(|| ui::warn(error));
}

fn start(project: &Project) -> Result<Option<Sender>> {
    let Some(collector) = Collector::configured()? else {
        return warn_of_committed_endpoint(project).map(|()| None);
    };
    let mut outbox = Outbox::new(project, collector)?;
    let ((wake, woken), (alive, ended)) = (mpsc::sync_channel(1), mpsc::channel());
    let sender = Sender {
        wake,
        ended,
        down_flag: outbox.down_flag(),
        address: outbox.address(),
    };
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().build()?;
    std::thread::Builder::new().spawn(move || {
        let _alive = alive;
        while woken.recv().is_ok() {
            let mut is_last_try = false;
            while !attempt(&runtime, &mut outbox) && !is_last_try {
                is_last_try = !sleep_unless_ending(&woken, outbox.pause);
            }
        }
        // Does not wait for a hanging DNS lookup, which `settle` would take for unsent spans.
        runtime.shutdown_background();
    })?;
    Ok(Some(sender))
}

/// Whether everything has been sent.
fn attempt(runtime: &tokio::runtime::Runtime, outbox: &mut Outbox) -> bool {
    let round = runtime.block_on(outbox.send(TIMEOUT));
    matches!(round.inspect_err(warn_once), Ok(Round::Emptied))
}

/// Waits out `pause`, even if new spans come. Returns false early if the process is ending.
fn sleep_unless_ending(woken: &Receiver<()>, pause: Duration) -> bool {
    let until = Instant::now() + pause;
    loop {
        match woken.recv_timeout(until.saturating_duration_since(Instant::now())) {
            Ok(()) => {}
            Err(reason) => return reason == RecvTimeoutError::Timeout,
        }
    }
}
