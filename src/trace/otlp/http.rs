//! The exporter's HTTP client. It keeps what the exporter leaves out of its results.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use opentelemetry_http::{Bytes, HttpClient, HttpError, Request, Response};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceResponse;
use prost::Message;

use crate::error::Error;

const LONGEST_PAUSE: Duration = Duration::from_secs(60 * 60);

#[derive(Debug, Default)]
pub struct Heard {
    /// Why there was no answer from a collector.
    pub failure: Option<Error>,
    /// From `Retry-After`.
    pub pause: Option<Duration>,
    /// Spans of an accepted request that the collector dropped.
    pub rejected: u64,
}

#[derive(Debug, Clone, Default)]
pub struct Log(Arc<Mutex<Heard>>);

impl Log {
    pub fn heard(&self) -> MutexGuard<'_, Heard> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug)]
pub struct Client(pub reqwest::Client, pub Log);

#[async_trait::async_trait]
impl HttpClient for Client {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let answer = self.0.send_bytes(request).await;
        let mut heard = self.1.heard();
        let response = answer.inspect_err(|error| {
            let causes = std::iter::successors(error.source(), |cause| cause.source());
            let cause = causes.last().map(ToString::to_string);
            // Leaves out the outermost error, which quotes the URL with any key in it.
            heard.failure = Some(Error::new(cause.unwrap_or("no answer".into())));
        })?;
        let header = |name| response.headers().get(name)?.to_str().ok();
        let seconds = header("retry-after").and_then(|seconds| seconds.parse().ok());
        heard.pause = seconds.map(|seconds| Duration::from_secs(seconds).min(LONGEST_PAUSE));
        if !response.status().is_success() {
            return Ok(response);
        }
        if header("content-type").is_some_and(|kind| kind.starts_with("text/html")) {
            heard.failure = Some(Error::new(
                "it answers with a web page, as no collector does",
            ));
            return Err("not a collector".into());
        }
        heard.rejected = rejected(response.body()).unwrap_or_default();
        Ok(response)
    }
}

fn rejected(body: &[u8]) -> Option<u64> {
    let Ok(answer) = serde_json::from_slice::<serde_json::Value>(body) else {
        let partial = ExportTraceServiceResponse::decode(body)
            .ok()?
            .partial_success?;
        return partial.rejected_spans.try_into().ok();
    };
    let count = &answer["partialSuccess"]["rejectedSpans"];
    count.as_u64().or_else(|| count.as_str()?.parse().ok())
}
