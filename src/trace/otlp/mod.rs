//! Spans as OTLP: written to a file, or sent to the user's collector.

mod background;
mod collector;
mod convert;
mod document;
mod exporter;
mod http;
mod outbox;

pub use background::{send_in_background, settle};
pub use collector::{Collector, warn_of_committed_endpoint};
pub use document::{may_replace, write_document};
pub use outbox::Outbox;
