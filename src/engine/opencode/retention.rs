//! OpenCode keeps every conversation for ever, and one night of tasks makes hundreds.

use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;

use super::client::{Instance, REQUEST_PATIENCE};
use crate::engine::Failure;

/// A checkout serves one task at a time, which resumes only its last few.
const KEPT: usize = 20;
/// Anything else was started there by a person.
pub const OWN_TITLE: &str = "squad-oc ";

#[derive(Deserialize)]
struct Listed {
    id: String,
    title: String,
    directory: std::path::PathBuf,
    time: Times,
}

#[derive(Deserialize)]
struct Times {
    updated: u64,
}

/// Deletes all but the newest conversations that tasks have had in this checkout.
pub async fn forget_old(instance: Instance<'_>) -> Result<(), Failure> {
    let directory = instance.directory.as_os_str().as_encoded_bytes();
    let directory = percent_encoding::percent_encode(directory, percent_encoding::NON_ALPHANUMERIC);
    let route = format!("/session?roots=true&directory={directory}");
    let mut ours: Vec<Listed> = instance.get(&route).await?;
    ours.retain(|old| old.directory == instance.directory && old.title.starts_with(OWN_TITLE));
    ours.sort_by_key(|old| std::cmp::Reverse(old.time.updated));
    for old in ours.iter().skip(KEPT) {
        let request = instance.request(Method::DELETE, &format!("/session/{}", old.id));
        let request = request.timeout(REQUEST_PATIENCE);
        instance.client.send::<Value>(request).await?;
    }
    Ok(())
}
