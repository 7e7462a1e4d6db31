//! The stream of what happens in one directory.

use std::cell::Cell;
use std::collections::VecDeque;
use std::rc::Rc;

use futures_util::stream::{LocalBoxStream, StreamExt};
use reqwest::Method;
use serde_json::Value;
use sse_stream::{Sse, SseStream};

use super::api::{Api, Decoder};
use super::client::{Client, MAX_MESSAGE_BYTES, REQUEST_PATIENCE};
use super::update::Update;
use crate::engine::Failure;
use crate::error::Error;

pub struct Events<'a> {
    client: &'a Client,
    stream: LocalBoxStream<'static, Result<Sse, sse_stream::Error>>,
    /// Bytes received since the last whole event.
    pending: Rc<Cell<usize>>,
    heard: Rc<Cell<bool>>,
    decoder: Decoder,
    decoded: VecDeque<Update>,
}

impl<'a> Events<'a> {
    /// Returns once the server has confirmed, so that nothing after this call is missed.
    pub async fn subscribe(api: &'a dyn Api) -> Result<Self, Failure> {
        let (instance, (route, decoder)) = (api.instance(), api.events());
        let client = instance.client;
        let connect = async {
            let response = instance.request(Method::GET, &route).send().await;
            let response = response.map_err(|error| client.lost(error))?;
            if !response.status().is_success() {
                let refusal = client.read::<Value>(response).await;
                return Err(refusal.expect_err("the status is not a success"));
            }
            let mut events = Self::over(client, response, decoder);
            events.next().await?;
            Ok(events)
        };
        let connected = tokio::time::timeout(REQUEST_PATIENCE, connect).await;
        connected.map_err(|error| client.lost(error))?
    }

    fn over(client: &'a Client, response: reqwest::Response, decoder: Decoder) -> Self {
        let pending = Rc::new(Cell::new(0));
        let heard = Rc::new(Cell::new(true));
        let (counter, hearing) = (pending.clone(), heard.clone());
        let bytes = response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(std::io::Error::other)?;
            hearing.set(true);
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
            heard,
            decoder,
            decoded: VecDeque::new(),
        }
    }

    /// Whether the server has sent anything since this was last asked. Version 2's heartbeat is no event.
    pub fn take_sign_of_life(&self) -> bool {
        self.heard.take()
    }

    /// `None` for an event that is of no interest. Loses nothing if it is dropped before it ends.
    pub async fn next(&mut self) -> Result<Option<Update>, Failure> {
        if let Some(update) = self.decoded.pop_front() {
            return Ok(Some(update));
        }
        let event = match self.stream.next().await {
            Some(event) => event.map_err(|error| self.client.lost(error))?,
            None => return Err(self.client.lost(Error::new("its events ended"))),
        };
        self.pending.set(0);
        let data = event.data.unwrap_or_default();
        self.decoded.extend((self.decoder)(&data));
        Ok(self.decoded.pop_front())
    }
}
