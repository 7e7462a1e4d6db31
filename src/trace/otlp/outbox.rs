//! The spans that a collector has not had yet: those after a saved position in the file.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use opentelemetry_sdk::trace::SpanData;

use super::Collector;
use super::convert::convert;
use super::exporter::Exporter;
use crate::error::{Error, Kind, Result};
use crate::sys::lock::Lock;
use crate::sys::{files, ids, text};
use crate::team::Project;
use crate::trace::SpanFile;
use crate::trace::reader::Reader;
use crate::ui;

const BATCH_SPANS: usize = 512;
/// Measured in the file. A gRPC server takes 4 MB unless it is told otherwise.
const BATCH_BYTES: u64 = 1 << 20;

/// How long to wait for an answer to one request, unless the environment sets it.
pub(super) const TIMEOUT: Duration = Duration::from_secs(10);
const BRIEF_TIMEOUT: Duration = Duration::from_secs(2);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// `insist` gives up after this many timeouts with nothing delivered.
const TIMEOUTS_TO_INSIST: u32 = 3;

pub struct Outbox {
    file: SpanFile,
    collector: Collector,
    /// Names this collector's files. Each collector has its own position.
    stem: PathBuf,
    /// How long to wait before the next attempt.
    pub(super) pause: Duration,
    /// How many spans this process has sent.
    pub sent: usize,
}

pub(super) enum Round {
    Emptied,
    /// Another process is sending, and may have stopped short of the newest spans.
    Busy,
}

impl Outbox {
    pub fn new(project: &Project, collector: Collector) -> Result<Self> {
        let file = SpanFile::of(project)?;
        let name = ids::digest(collector.url.as_str(), 12);
        Ok(Self {
            stem: file.beside(&format!("sent-1-{name}")),
            file,
            collector,
            pause: FIRST_PAUSE,
            sent: 0,
        })
    }

    /// This file exists from a failure until the next success.
    pub(super) fn down_flag(&self) -> PathBuf {
        self.stem.with_extension("down")
    }

    pub fn address(&self) -> String {
        self.collector.address()
    }

    /// Sends until all is sent or a request fails, and does not wait long for an answer.
    pub async fn try_once(&mut self) -> Result<()> {
        self.send(BRIEF_TIMEOUT).await.map(drop)
    }

    /// Sends everything, and retries for long enough to outlast a collector's restart.
    pub async fn insist(&mut self) -> Result<()> {
        let timeout = self.collector.timeout.unwrap_or(TIMEOUT);
        let (mut sent, mut since) = (self.sent, Instant::now());
        loop {
            let round = self.send(TIMEOUT).await;
            if self.sent > sent || round.is_ok() {
                (sent, since) = (self.sent, Instant::now());
            }
            let is_late = since.elapsed() + self.pause > timeout.saturating_mul(TIMEOUTS_TO_INSIST);
            match round {
                Ok(Round::Emptied) => return Ok(()),
                Err(error) if is_late || error.kind == Kind::Usage => return Err(error),
                _ => tokio::time::sleep(self.pause).await,
            }
        }
    }

    pub(super) async fn send(&mut self, timeout: Duration) -> Result<Round> {
        if !self.file.exists() {
            return Ok(Round::Emptied);
        }
        self.file.make_folder()?;
        let Some(_lock) = Lock::try_acquire(&self.stem.with_extension("lock"))? else {
            return Ok(Round::Busy);
        };
        let timeout = self.collector.timeout.unwrap_or(timeout);
        let Err(mut error) = self.drain(timeout).await else {
            return Ok(Round::Emptied);
        };
        self.pause = self.pause.max((self.pause * 2).min(LONGEST_PAUSE));
        let _ = files::write(&self.down_flag(), "");
        error.hint.get_or_insert_with(|| KEPT.into());
        Err(error.context(format!("cannot send spans to {}", self.address())))
    }

    /// The position is saved after each answer, so a span can arrive twice but is never left out.
    async fn drain(&mut self, timeout: Duration) -> Result<()> {
        let saved = self.stem.with_extension("position");
        let position = files::read_text(&saved)?.unwrap_or_default();
        let position = serde_json::from_str(&position).unwrap_or_default();
        let Some(mut reader) = self.file.read_from(&position)? else {
            return Ok(());
        };
        let mut batch = self.next_batch(&mut reader)?;
        if batch.is_empty() {
            return Ok(());
        }
        let exporter = Exporter::new(&self.collector, timeout)?;
        while !batch.is_empty() {
            self.deliver(&exporter, batch).await?;
            files::write(&saved, serde_json::to_string(&reader.position()?)?)?;
            files::remove(&self.down_flag())?;
            batch = self.next_batch(&mut reader)?;
        }
        Ok(())
    }

    async fn deliver(&mut self, exporter: &Exporter, batch: Vec<SpanData>) -> Result<(), Error> {
        let count = batch.len();
        let heard = exporter.export(batch).await;
        if let Some(failure) = heard.failure {
            let pause = heard.pause.unwrap_or(self.pause.min(LONGEST_PAUSE));
            self.pause = pause.max(FIRST_PAUSE);
            return Err(failure);
        }
        if heard.rejected > 0 {
            let (address, spans) = (self.address(), text::count(count, "span"));
            let rejected = heard.rejected;
            ui::warn(format_args!("{address} dropped {rejected} of {spans}"));
        }
        self.sent += count;
        self.pause = FIRST_PAUSE;
        Ok(())
    }

    /// A backend cannot replace a span, so one that will be written again is held back.
    fn next_batch(&self, reader: &mut Reader) -> Result<Vec<SpanData>> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while batch.len() < BATCH_SPANS
            && bytes < BATCH_BYTES
            && let Some((span, at)) = reader.next_span()?
        {
            if !span.is_open() {
                bytes += reader.offset() - at;
                batch.push(convert(&span, self.collector.content));
            }
        }
        Ok(batch)
    }
}

pub(super) const KEPT: &str =
    "they are kept and sent later; `squad-oc traces --push` sends them now";
