//! Running an engine's program for one turn, line by line and under a watchdog.

use std::process::ExitStatus;
use std::time::Instant;

use futures_util::StreamExt;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

use super::record::Record;
use crate::engine::watchdog::{TICK, Watchdog};
use crate::engine::{Failure, FailureKind, Patience, environment};
use crate::error::Error;
use crate::sys::mark::{Leftovers, Mark};
use crate::sys::process::Group;
use crate::sys::tail::{self, Tail};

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
    mark.put_on(&mut command);
    let leftovers = Leftovers(mark.clone());
    environment::for_tasks(&mut command);
    let (group, stdin, stdout, stderr) = Group::spawn_piped(command).map_err(Failure::of_setup)?;
    let complaints = Tail::of(MAX_STDERR_BYTES);
    let feed = async {
        if let Some(mut stdin) = stdin {
            // A program may exit without reading; its status then tells the story.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
    };
    let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_LINE_BYTES);
    let mut lines = FramedRead::new(stdout.expect("stdout is piped"), codec);
    let listen = async {
        let (mut watchdog, mut ticks) = (Watchdog::new(patience), tokio::time::interval(TICK));
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let (mut running, mut status) = (Some((group, leftovers)), None);
        let (mut open, mut complained, mut lingered) = (true, 0, 0);
        while (open || running.is_some()) && lingered < LINGERING {
            let exit = async { Some(running.as_mut()?.0.child.inner_mut().wait().await) };
            tokio::select! {
                line = lines.next(), if open => match line {
                    Some(Ok(line)) => read(&String::from_utf8_lossy(&line), record)?,
                    Some(Err(error)) => return Err(unreadable(error)),
                    None => open = false,
                },
                // What it has left running would hold stdout open.
                Some(exited) = exit => (status, running) = (exited.ok(), None),
                _ = ticks.tick() => {
                    let total = complaints.borrow().total;
                    let spoke = std::mem::replace(&mut complained, total) != total;
                    // A slow start is no stall, and has the watchdog's limit for silence.
                    let is_starting = record.conversation.is_none() && !record.is_plain_text;
                    if record.take_progress() || is_starting || spoke && record.is_plain_text {
                        watchdog.note_progress();
                    }
                    if !is_starting {
                        watchdog.note_server_alive();
                    }
                    watchdog.check(Instant::now())?;
                    lingered += u32::from(record.finished || record.refusal.is_some() || running.is_none());
                }
            }
        }
        Ok(status)
    };
    let beside = async { tokio::join!(feed, Tail::collect(stderr, &complaints)) };
    let status = tail::while_reading(beside, listen).await?;
    let stderr = complaints.borrow_mut().text();
    Ok(Ended { status, stderr })
}

fn unreadable(error: impl Into<Error>) -> Failure {
    let message = format!(
        "cannot read the engine's output, in lines of up to {} MiB",
        MAX_LINE_BYTES >> 20
    );
    Failure::new(FailureKind::Rejected, error.into().context(message))
}
