//! Running an engine's program for one turn, line by line and under a watchdog.

use std::cell::RefCell;
use std::process::ExitStatus;
use std::time::Instant;

use futures_util::{FutureExt, StreamExt};
use tokio::process::Command;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

use super::record::Record;
use crate::engine::watchdog::{TICK, Watchdog};
use crate::engine::{Failure, FailureKind, Patience, environment};
use crate::error::Error;
use crate::sys::mark::Mark;
use crate::sys::process::Child;
use crate::sys::tail::Tail;

const MAX_LINE_BYTES: usize = 16 << 20;
const MAX_STDERR_BYTES: usize = 4 << 10;
/// How many ticks a program may take to exit after its turn has finished.
const LINGERING: u32 = 40;

pub struct Ended {
    /// `None` if it had finished its turn and did not exit.
    pub status: Option<ExitStatus>,
    pub stderr: String,
}

/// However this ends, or if it is dropped, the program and all that it started are ended.
pub async fn follow(
    mut command: Command,
    mark: &Mark,
    input: &str,
    patience: Option<Patience>,
    record: &mut Record<'_>,
    read: impl Fn(&str, &mut Record) -> Result<(), Failure>,
) -> Result<Ended, Failure> {
    environment::for_tasks(&mut command);
    let (child, stdout, stderr) =
        Child::spawn(command, Some(input.as_bytes()), Some(mark)).map_err(Failure::of_setup)?;
    let record = RefCell::new(record);
    let complaints = Tail::of(MAX_STDERR_BYTES);
    let read_stdout = async {
        let codec =
            AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_LINE_BYTES);
        let mut lines = FramedRead::new(stdout, codec);
        while let Some(line) = lines.next().await {
            let line = line.map_err(unreadable)?;
            read(&String::from_utf8_lossy(&line), &mut record.borrow_mut())?;
        }
        Ok::<(), Failure>(())
    };
    let read_stderr = Tail::collect(stderr, &complaints).map(Ok);
    let reading = async {
        tokio::try_join!(read_stdout, read_stderr)
            .map(drop)
            .map_err(Some)
    };
    let stop = async { watch(patience, &record, &complaints).await.err() };
    let ending = child.run(reading, stop).await;
    let status = match ending.map_err(Failure::of_setup)? {
        Ok(status) => Some(status),
        Err(None) => None,
        Err(Some(failure)) => return Err(failure),
    };
    let stderr = complaints.borrow_mut().text();
    Ok(Ended { status, stderr })
}

/// Fails if the program stalls. Returns if it has finished its turn and does not exit.
async fn watch(
    patience: Option<Patience>,
    record: &RefCell<&mut Record<'_>>,
    complaints: &RefCell<Tail>,
) -> Result<(), Failure> {
    let mut watchdog = Watchdog::new(patience);
    let (mut stderr_bytes, mut lingered) = (0, 0);
    while lingered < LINGERING {
        tokio::time::sleep(TICK).await;
        let mut record = record.borrow_mut();
        let total = complaints.borrow().total;
        let wrote_stderr = std::mem::replace(&mut stderr_bytes, total) != total;
        // A slow start is not a stall: only the watchdog's limit for silence applies to it.
        let is_starting = record.conversation.is_none() && !record.is_plain_text;
        if record.take_progress() || is_starting || wrote_stderr && record.is_plain_text {
            watchdog.note_progress();
        }
        if !is_starting {
            watchdog.note_server_alive();
        }
        watchdog.check(Instant::now())?;
        lingered += u32::from(record.finished || record.refusal.is_some());
    }
    Ok(())
}

fn unreadable(error: impl Into<Error>) -> Failure {
    let message = format!(
        "cannot read the engine's output, in lines of up to {} MiB",
        MAX_LINE_BYTES >> 20
    );
    Failure::new(FailureKind::Rejected, error.into().context(message))
}
