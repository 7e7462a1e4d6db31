//! The models that each engine offers, asked of its program without calling one.

use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use tokio::process::Command;

use super::opencode::{Catalog, Program};
use crate::error::{Context, Error, Result};
use crate::sys::{json::items, process, text};

/// Gemini CLI cannot be asked. These are its aliases, which follow its newest models.
const GEMINI: [(&str, &str); 4] = [
    ("pro", "The most capable"),
    ("flash", "Fast, for everyday work"),
    ("flash-lite", "The fastest"),
    ("auto", "Gemini CLI chooses for each prompt"),
];
const CLAUDE_FLAGS: &str = r#"--print --input-format=stream-json --output-format=stream-json --verbose
    --strict-mcp-config --disable-slash-commands --setting-sources=user --settings={"disableAllHooks":true}"#;

#[derive(Debug, Default, Serialize)]
pub struct Offer {
    pub id: String,
    pub description: String,
    /// The reasoning efforts that it takes, where the engine says.
    pub efforts: Vec<String>,
}

/// `program` is `engine`'s. OpenCode also reads the providers of the project in `here`.
pub async fn offered(engine: &str, program: &Path, here: &Path) -> Result<Vec<Offer>> {
    let bare = |(id, description): (&str, &str)| Offer {
        id: id.into(),
        description: description.into(),
        ..Offer::default()
    };
    let scratch = tempfile::tempdir()?;
    let elsewhere = scratch.path();
    match engine {
        "opencode" => {
            let catalog = Catalog::of(&Program::examine(program.into()).await?, here).await?;
            let offer = |(id, efforts)| Offer {
                id,
                efforts,
                ..Offer::default()
            };
            Ok(catalog.models.into_iter().map(offer).collect())
        }
        "claude" => {
            let hello = json!({"type": "control_request", "request_id": "1", "request": {"subtype": "initialize"}});
            let lines = ask(program, CLAUDE_FLAGS, &format!("{hello}\n"), elsewhere).await?;
            let mut events = lines.lines().flat_map(serde_json::from_str::<Value>);
            let answer = events.find(|event| event["type"] == "control_response");
            let models = &answer.unwrap_or_default()["response"]["response"]["models"];
            offers(models, "value", "supportedEffortLevels")
        }
        "codex" => {
            let catalog: Value =
                serde_json::from_str(&ask(program, "debug models", "", elsewhere).await?)?;
            offers(&catalog["models"], "slug", "supported_reasoning_levels")
        }
        "gemini" => Ok(GEMINI.map(bare).into()),
        _ => Ok(Vec::new()),
    }
}

fn offers(models: &Value, id: &str, efforts: &str) -> Result<Vec<Offer>> {
    let word = |value: &Value| {
        let word = value.as_str().or(value["effort"].as_str());
        word.unwrap_or_default().to_owned()
    };
    let models = models
        .as_array()
        .ok_or_else(|| Error::new("its answer has no list of models"))?;
    let offer = |model: &Value| Offer {
        id: word(&model[id]),
        description: word(&model["description"]),
        efforts: items(&model[efforts]).map(word).collect(),
    };
    let shown = models.iter().filter(|model| model["visibility"] != "hide");
    Ok(shown.map(offer).collect())
}

/// What `program` prints for `arguments`, which are split at spaces.
pub async fn ask(program: &Path, arguments: &str, input: &str, folder: &Path) -> Result<String> {
    let mut command = Command::new(program);
    command
        .args(arguments.split_whitespace())
        .current_dir(folder);
    super::environment::keep_logins(&mut command);
    let output = process::capture(command, input.as_bytes(), Duration::from_secs(90)).await?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let said = text::brief(&String::from_utf8_lossy(&output.stderr), 300);
    Err(Error::new(said)).context(|| format!("{} failed ({})", program.display(), output.status))
}
