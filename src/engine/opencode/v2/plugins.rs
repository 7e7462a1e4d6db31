//! Having OpenCode 2 load a project's plugins. Its commands would go to the background service,
//! which has another environment and stays running, so this uses a server that ends with the call.

use std::path::Path;

use tokio::process::Command;

use super::V2;
use crate::engine::opencode::client::Instance;
use crate::engine::opencode::{PLUGIN_FILE, Program, serve};
use crate::error::Result;
use crate::sys::json::items;
use crate::sys::text;

/// Why the project plugin failed to load, if it did. `prepare` sets up the server's command.
pub async fn project_plugin_failure(
    program: &Program,
    project: &Path,
    prepare: impl Fn(&mut Command),
) -> Result<Option<String>> {
    let folder = tempfile::tempdir()?;
    let private = serve::Private::start(program, folder.path(), prepare).await?;
    let api = V2(Instance {
        client: &private.server.client,
        directory: project,
    });
    let plugins = api.plugins().await.map_err(|failure| failure.error)?;
    let is_ours = |path: &str| Path::new(path).ends_with(PLUGIN_FILE);
    let mut ours =
        items(&plugins).filter(|plugin| plugin["source"]["path"].as_str().is_some_and(is_ours));
    let cause = ours.find_map(|plugin| plugin["state"]["error"].as_str());
    Ok(cause.map(|cause| text::brief(cause, 300)))
}
