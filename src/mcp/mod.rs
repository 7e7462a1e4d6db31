//! The MCP server: the front door for other agents' windows.

mod calls;
mod session;
mod tools;

use std::path::Path;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use rmcp::ServiceExt;
use tokio_util::io::InspectReader;
use tokio_util::sync::CancellationToken;

use crate::actions::windows;
use crate::error::{Context, Result};
use crate::sys::process;
use crate::workspace::RunOptions;
use session::Session;
use tools::{Request, Tools};

/// Serves on stdin and stdout until the client hangs up.
///
/// A ledger's connection cannot cross threads and rmcp's handlers must be able to, so they pass
/// each call to this loop.
pub async fn serve(here: &Path, options: RunOptions) -> Result<()> {
    windows::refuse_workers(here)?;
    let (sender, mut requests) = tokio::sync::mpsc::unbounded_channel();
    let (session, closing) = (Session::new(here, options), CancellationToken::new());
    let hung_up = closing.clone();
    // rmcp lets calls run on after stdin closes, and a `wait` would then mark mail as read unseen.
    let input = InspectReader::new(tokio::io::stdin(), move |bytes: &[u8]| {
        if bytes.is_empty() {
            hung_up.cancel();
        }
    });
    let server = Tools::new(sender).serve((input, tokio::io::stdout())).await;
    let server = server.context(|| "no MCP client spoke on stdin")?;
    let mut ended = std::pin::pin!(server.waiting());
    let mut interrupted = std::pin::pin!(process::interrupted()?);
    let mut calls = FuturesUnordered::new();
    loop {
        tokio::select! {
            Some(request) = requests.recv() => calls.push(answer(&session, request, &closing)),
            Some(()) = calls.next() => {}
            _ = &mut ended => break,
            () = &mut interrupted => break,
        }
    }
    closing.cancel();
    calls.count().await;
    session.hang_up()
}

/// When the client cancels or hangs up, only a call that waits is dropped. A merge must not stop half-way.
async fn answer(session: &Session, request: Request, closing: &CancellationToken) {
    let only_waits = request.call.only_waits();
    tokio::select! {
        biased;
        () = request.cancelled.cancelled(), if only_waits => {}
        () = closing.cancelled(), if only_waits => {}
        said = session.answer(request.call, &request.client) => drop(request.reply.send(said)),
    }
}
