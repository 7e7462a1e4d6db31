//! The note for the CLI that takes over as coordinator. It comes from a template, because the
//! previous CLI has reached its usage limit and cannot write one.

use serde_json::json;

use crate::actions::tasks::summary;
use crate::engine::is_out_of_quota;
use crate::error::Result;
use crate::sys::{secrets, text};
use crate::team::Project;
use crate::templates;
use crate::workspace::Workspace;

const SCREEN_BYTES: usize = 6000;

pub async fn note(
    project: &Project,
    from: &str,
    request: Option<&str>,
    screen: &str,
) -> Result<String> {
    // If the next CLI showed the message about the limit, it would seem to have reached its own.
    let lines = screen
        .lines()
        .filter(|line| line.contains(char::is_alphanumeric) && !is_out_of_quota(line));
    let screen = lines.map(text::one_line).collect::<Vec<_>>().join("\n");
    let workspace = Workspace::open(project.clone()).await;
    let tasks = workspace.and_then(|it| summary::open_tasks(&it.ledger));
    let tasks = tasks.unwrap_or_else(|error| error.to_string());
    let context = json!({
        "from": from,
        "request": request,
        "screen": text::fenced("text", text::tail(&secrets::scrub(&screen), SCREEN_BYTES)),
        "tasks": (!tasks.is_empty()).then(|| text::fenced("text", &tasks)),
    });
    templates::render("opencode/handover.md", context)
}
