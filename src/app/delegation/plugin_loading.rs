//! Having OpenCode 2 load a project's plugins. Its commands would go to the background service,
//! which has another environment and stays running, so this uses a server that ends with the call.

use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{ChildStdout, Command};

use crate::engine::opencode::PLUGIN_FILE;
use crate::error::{Error, Result};
use crate::sys::process::Group;
use crate::sys::{ids, text};

const POLL: Duration = Duration::from_millis(50);
/// For the server to stop the project's MCP servers, before it is killed.
const TIME_TO_END: Duration = Duration::from_secs(10);
const TRY_IT: &str = "see that `opencode --standalone` starts in this project";

#[derive(Deserialize)]
struct Address {
    url: String,
}

#[derive(Deserialize)]
struct Plugins {
    data: Vec<Plugin>,
}

#[derive(Deserialize)]
struct Plugin {
    source: Source,
    state: Value,
}

#[derive(Deserialize)]
struct Source {
    path: Option<PathBuf>,
}

/// Why our plugin failed to load, if it did.
pub async fn failure(
    mut opencode: Command,
    project: &Path,
    limit: Duration,
) -> Result<Option<String>> {
    let password = ids::random(32);
    opencode.args(["serve", "--stdio", "--hostname", "127.0.0.1", "--port", "0"]);
    opencode.env("OPENCODE_SERVER_PASSWORD", &password);
    opencode.env_remove("OPENCODE_SERVER_USERNAME");
    opencode.env_remove("OTEL_EXPORTER_OTLP_ENDPOINT");
    // With the user's database it would run their schedules that are due, and so call a model.
    opencode.env("OPENCODE_DB", ":memory:");
    let (mut server, stdin, stdout, stderr) = Group::spawn_piped(opencode)?;
    let complaints = tokio::spawn(async move {
        let mut said = Vec::new();
        if let Some(mut stderr) = stderr {
            let _ = stderr.read_to_end(&mut said).await;
        }
        text::one_line(&String::from_utf8_lossy(&said))
    });
    let mut stdout = stdout.map(BufReader::new);
    let loading = async {
        let Some(url) = address(stdout.as_mut()).await? else {
            let said = complaints.await.unwrap_or_default();
            let error = Error::new(text::tail(&said, 300));
            return Err(error
                .context("`opencode serve` ended as it started")
                .hint(TRY_IT));
        };
        loaded(&url, &password, project).await
    };
    let plugins = tokio::time::timeout(limit, loading).await;
    drop(stdin);
    let _ = tokio::time::timeout(TIME_TO_END, server.child.inner_mut().wait()).await;
    let plugins = plugins.map_err(|_| {
        let seconds = limit.as_secs();
        Error::new(format!(
            "OpenCode did not load its plugins within {seconds} s"
        ))
        .hint(TRY_IT)
    })??;
    let is_ours = |plugin: &&Plugin| {
        plugin
            .source
            .path
            .as_ref()
            .is_some_and(|path| path.ends_with(PLUGIN_FILE))
    };
    let cause = plugins
        .iter()
        .filter(is_ours)
        .find_map(|plugin| plugin.state["error"].as_str());
    Ok(cause.map(|cause| text::abridge(&text::one_line(cause), 300)))
}

async fn address(stdout: Option<&mut BufReader<ChildStdout>>) -> Result<Option<String>> {
    let Some(mut lines) = stdout.map(AsyncBufReadExt::lines) else {
        return Ok(None);
    };
    while let Some(line) = lines.next_line().await? {
        if let Ok(Address { url }) = serde_json::from_str(&line) {
            return Ok(Some(url));
        }
    }
    Ok(None)
}

/// The first request about a folder starts the loading, and the list is empty until that is over.
async fn loaded(url: &str, password: &str, project: &Path) -> Result<Vec<Plugin>> {
    let http = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .build()?;
    let directory = utf8_percent_encode(&project.to_string_lossy(), NON_ALPHANUMERIC).to_string();
    loop {
        let request = http.get(format!("{url}/api/plugin"));
        let request = request.basic_auth("opencode", Some(password));
        let response = request
            .header("x-opencode-directory", &directory)
            .send()
            .await?;
        if !response.status().is_success() {
            let said = format!("{} {}", response.status(), response.text().await?);
            let error = Error::new(text::abridge(&text::one_line(&said), 300));
            return Err(error
                .context("OpenCode cannot open this project")
                .hint(TRY_IT));
        }
        let Plugins { data } = response.json().await?;
        if !data.is_empty() {
            return Ok(data);
        }
        tokio::time::sleep(POLL).await;
    }
}
