//! The end of a child's output, however much it prints.

use std::cell::RefCell;
use std::collections::VecDeque;

use tokio::io::{AsyncRead, AsyncReadExt};

pub struct Tail {
    end: VecDeque<u8>,
    limit: usize,
    /// Bytes seen, kept or not.
    pub total: usize,
}

impl Tail {
    /// In a cell, so that two streams can be collected into it while it is looked at.
    pub fn of(limit: usize) -> RefCell<Self> {
        let end = VecDeque::new();
        RefCell::new(Self {
            end,
            limit,
            total: 0,
        })
    }

    pub async fn collect(stream: Option<impl AsyncRead + Unpin>, tail: &RefCell<Self>) {
        let Some(mut stream) = stream else { return };
        let mut chunk = vec![0; 16 << 10];
        while let Ok(read @ 1..) = stream.read(&mut chunk).await {
            let tail = &mut *tail.borrow_mut();
            tail.total += read;
            tail.end.extend(&chunk[..read]);
            let excess = tail.end.len().saturating_sub(tail.limit);
            tail.end.drain(..excess);
        }
    }

    pub fn text(&mut self) -> String {
        super::files::decode(self.end.make_contiguous())
    }
}

/// Runs `reading` beside `work`, and briefly after it: a stray process may hold a pipe open for ever.
pub async fn while_reading<T>(reading: impl Future, work: impl Future<Output = T>) -> T {
    let (mut reading, mut work) = (std::pin::pin!(reading), std::pin::pin!(work));
    tokio::select! {
        done = &mut work => {
            let _ = tokio::time::timeout(std::time::Duration::from_secs(2), reading).await;
            done
        }
        _ = &mut reading => work.await,
    }
}
