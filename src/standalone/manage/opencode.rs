//! Opening OpenCode's window on the coordinator, which differs between versions 1 and 2.

use std::path::Path;

use tokio::process::Command;

use crate::engine::opencode::{Catalog, Major, Program, SharedServer};
use crate::error::Result;
use crate::team::{Project, Team, names};
use crate::ui;

/// The command, and its arguments.
pub async fn as_coordinator(
    program: &Path,
    project: &Project,
    mut model: Option<String>,
    opening: Option<&str>,
) -> Result<(Command, Vec<String>)> {
    ui::busy("Waiting for OpenCode");
    let program = Program::examine(program.into()).await?;
    // A request is sent at once, before the user could correct OpenCode's choice of model.
    if opening.is_some() && model.is_none() && Team::load(project)?.coordinator_model.is_none() {
        model = Some(Catalog::of(&program, &project.root).await?.default?);
    }
    let mut arguments = Vec::from_iter(opening.map(|opening| format!("--prompt={opening}")));
    match program.major {
        Major::V1 => {
            arguments.push(format!("--agent={}", names::COORDINATOR));
            arguments.extend(model.map(|model| format!("--model={model}")));
        }
        // Version 2 has no flag for the agent or the model, but can open a prepared conversation.
        Major::V2 => {
            let service = SharedServer::usual(Ok(program.path.clone()))
                .connect()
                .await?;
            service.load(&project.root).await?;
            let begun = service.begin(&project.root, "Squad", names::COORDINATOR, model.as_deref());
            let conversation = begun.await.map_err(|failure| failure.error)?;
            arguments.push(format!("--session={conversation}"));
        }
    }
    ui::idle();
    Ok((program.command_with_database()?, arguments))
}
