//! The body of one OTLP/HTTP JSON request, of any length. No message text goes in.

use std::path::Path;

use opentelemetry_proto::tonic::trace::v1 as wire;
use opentelemetry_proto::transform::common::tonic::ResourceAttributesWithSchema;
use serde_json::json;

use super::convert::{SERVICE, VERSION, convert, resource};
use crate::error::Result;
use crate::sys::files;
use crate::trace::Trace;

const PIECE_BYTES: usize = 64 << 10;

/// Hands the document to `write` in pieces, and returns how many spans it holds.
pub fn write_document(
    traces: impl Iterator<Item = Result<Trace>>,
    mut write: impl FnMut(&[u8]) -> Result<()>,
) -> Result<usize> {
    let mut attributes = ResourceAttributesWithSchema::from(&resource()).attributes.0;
    attributes.sort_by(|a, b| a.key.cmp(&b.key));
    let empty = json!({"resourceSpans": [{
        "resource": {"attributes": attributes},
        "scopeSpans": [{"scope": {"name": SERVICE, "version": VERSION}, "spans": []}],
    }]});
    let empty = empty.to_string() + "\n";
    let (head, tail) = empty.split_at(empty.rfind("[]").expect("the spans come last") + 1);
    let (mut piece, mut count) = (Vec::from(head), 0);
    for trace in traces {
        for span in &trace?.spans {
            piece.extend((count > 0).then_some(b','));
            serde_json::to_writer(&mut piece, &wire::Span::from(convert(span, false)))?;
            count += 1;
        }
        if piece.len() > PIECE_BYTES {
            write(&std::mem::take(&mut piece))?;
        }
    }
    piece.extend(tail.bytes());
    write(&piece)?;
    Ok(count)
}

/// Whether an export may be written to `path`: nothing is there, or an earlier export.
pub fn may_replace(path: &Path) -> Result<bool> {
    match path.metadata() {
        Ok(found) if found.is_file() => {
            let head = files::read_head(path, 256)?;
            Ok(head.is_empty() || head.contains("\"resourceSpans\""))
        }
        found => Ok(found.is_err()),
    }
}
