//! The tools that Claude Code, Codex and Gemini CLI get in place of their own, served over MCP.
//!
//! The vendor's program keeps its login and never touches the checkout. Whatever its model does
//! goes through here, so one sandbox holds for them all.

mod reach;
mod search;
mod shell;
mod text;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::sys::sandbox::Enclosure;

/// The hidden command that runs [`serve`].
pub const SERVE: &str = "serve-tools";
/// What the engines know this server as.
pub const NAME: &str = "checkout";
pub const READING: [&str; 3] = ["read", "grep", "glob"];
pub const EDITING: [&str; 2] = ["edit", "write"];
pub const RUNNING: [&str; 1] = ["bash"];
/// Of one tool's answer. The engines move a much longer one to a file that the model cannot read.
const MAX_ANSWER_BYTES: usize = 30_000;

/// Where the tools work, and which there are.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub enclosure: Enclosure,
    pub directory: PathBuf,
    pub tools: Vec<String>,
}

struct Toolbox {
    order: Arc<Order>,
    router: ToolRouter<Self>,
    /// One tool at a time, so that no command can swap a link after its check.
    turn: tokio::sync::Mutex<()>,
}

#[tool_router]
impl Toolbox {
    /// Run a shell command in the checkout, and get its output. Every call starts afresh in the
    /// project's folder, and whatever it leaves running is ended.
    #[tool]
    async fn bash(&self, Parameters(call): Parameters<shell::Run>) -> Result<String, String> {
        self.answer(|order| tokio::runtime::Handle::current().block_on(call.on(order)))
            .await
    }

    /// Read a text file, with line numbers, or list a folder.
    #[tool(annotations(read_only_hint = true))]
    async fn read(&self, Parameters(call): Parameters<text::Read>) -> Result<String, String> {
        self.answer(|order| call.on(order)).await
    }

    /// Create a file, with its folders, or replace the whole of one.
    #[tool]
    async fn write(&self, Parameters(call): Parameters<text::Write>) -> Result<String, String> {
        self.answer(|order| call.on(order)).await
    }

    /// Replace an exact piece of a file. It must occur once, unless replaceAll is set.
    #[tool]
    async fn edit(&self, Parameters(call): Parameters<text::Edit>) -> Result<String, String> {
        self.answer(|order| call.on(order)).await
    }

    /// Find the lines that match a regular expression, in the files that git does not ignore.
    #[tool(annotations(read_only_hint = true))]
    async fn grep(&self, Parameters(call): Parameters<search::Grep>) -> Result<String, String> {
        self.answer(|order| call.on(order)).await
    }

    /// Find files by a pattern such as `src/**/*.rs`, among those that git does not ignore.
    #[tool(annotations(read_only_hint = true))]
    async fn glob(&self, Parameters(call): Parameters<search::Glob>) -> Result<String, String> {
        self.answer(|order| call.on(order)).await
    }

    async fn answer(
        &self,
        work: impl FnOnce(&Order) -> Result<String> + Send + 'static,
    ) -> Result<String, String> {
        let _turn = self.turn.lock().await;
        let order = self.order.clone();
        let done = tokio::task::spawn_blocking(move || work(&order)).await;
        done.map_err(|error| error.to_string())?
            .map_err(|error| error.to_string())
    }
}

#[tool_handler(router = self.router)]
impl ServerHandler for Toolbox {}

/// Serves on stdin and stdout, as the file `order` says, until the engine hangs up.
pub async fn serve(order: &Path) -> Result<()> {
    let order: Order = serde_json::from_slice(&fs_err::read(order)?)?;
    let mut router = Toolbox::tool_router();
    for tool in router.list_all() {
        if !order.tools.iter().any(|wanted| *wanted == tool.name) {
            router.remove_route(&tool.name);
        }
    }
    let toolbox = Toolbox {
        order: Arc::new(order),
        router,
        turn: tokio::sync::Mutex::default(),
    };
    toolbox
        .serve(rmcp::transport::stdio())
        .await?
        .waiting()
        .await?;
    Ok(())
}

/// As many of `lines` as fit in an answer, and then `more(how many those are)` if some do not.
fn fitting(lines: impl Iterator<Item = String>, more: impl FnOnce(usize) -> String) -> String {
    const MAX_LINE_BYTES: usize = 2000;
    let mut answer = String::new();
    for (count, line) in lines.enumerate() {
        let line = crate::sys::text::abridge(&line, MAX_LINE_BYTES);
        if answer.len() + line.len() > MAX_ANSWER_BYTES {
            return answer + &more(count);
        }
        answer += &(line + "\n");
    }
    if answer.is_empty() {
        "(nothing)".into()
    } else {
        answer
    }
}
