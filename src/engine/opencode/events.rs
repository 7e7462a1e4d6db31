//! The stream of what happens in one directory.

use std::cell::Cell;
use std::rc::Rc;

use futures_util::stream::{LocalBoxStream, StreamExt};
use reqwest::Method;
use serde_json::Value;
use sse_stream::{Sse, SseStream};

use super::client::{Client, Instance, MAX_MESSAGE_BYTES, REQUEST_PATIENCE};
use super::wire::Event;
use crate::engine::Failure;
use crate::error::Error;

pub struct Events<'a> {
    client: &'a Client,
    stream: LocalBoxStream<'static, Result<Sse, sse_stream::Error>>,
    /// Bytes received since the last whole event.
    pending: Rc<Cell<usize>>,
}

impl<'a> Events<'a> {
    /// Returns once the server has confirmed, so that nothing after this call is missed.
    pub async fn subscribe(instance: Instance<'a>) -> Result<Self, Failure> {
        let client = instance.client;
        let connect = async {
            let response = instance.request(Method::GET, "/event").send().await;
            let response = response.map_err(|error| client.lost(error))?;
            if !response.status().is_success() {
                let refusal = client.read::<Value>(response).await;
                return Err(refusal.expect_err("the status is not a success"));
            }
            let mut events = Self::over(client, response);
            events.next().await?;
            Ok(events)
        };
        let connected = tokio::time::timeout(REQUEST_PATIENCE, connect).await;
        connected.map_err(|error| client.lost(error))?
    }

    fn over(client: &'a Client, response: reqwest::Response) -> Self {
        let pending = Rc::new(Cell::new(0));
        let counter = pending.clone();
        let bytes = response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(std::io::Error::other)?;
            counter.set(counter.get() + chunk.len());
            if counter.get() > MAX_MESSAGE_BYTES {
                let problem = format!("an event is larger than {} MiB", MAX_MESSAGE_BYTES >> 20);
                return Err(std::io::Error::other(problem));
            }
            Ok(chunk)
        });
        Self {
            client,
            stream: SseStream::from_bytes_stream(bytes).boxed_local(),
            pending,
        }
    }

    /// Loses nothing if it is dropped before it ends.
    pub async fn next(&mut self) -> Result<Event, Failure> {
        let event = match self.stream.next().await {
            Some(event) => event.map_err(|error| self.client.lost(error))?,
            None => return Err(self.client.lost(Error::new("its events ended"))),
        };
        self.pending.set(0);
        let data = event.data.unwrap_or_default();
        Ok(serde_json::from_str(&data).unwrap_or(Event::Other))
    }
}
