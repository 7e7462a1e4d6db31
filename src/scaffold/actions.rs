//! The workflow that has GitHub Actions work the board.

use serde_json::json;

use super::Outcome;
use crate::engine::opencode;
use crate::error::{Error, Result};
use crate::sys::{paths, text};
use crate::team::Project;
use crate::templates;

/// Stages the workflow at the top of the repository, where GitHub looks, unless it is there.
pub fn add_workflow(project: &Project, outcome: &mut Outcome) -> Result<()> {
    let root = &project.root;
    let is_top = |folder: &&std::path::Path| folder.join(".git").exists();
    let top = root.ancestors().find(is_top).unwrap_or(root);
    let folder = paths::show(root, top);
    if folder.contains("${{") {
        let message = format!("GitHub would read the folder name `{folder}` as an expression");
        return Err(Error::new(message).hint("rename the folder"));
    }
    let name = text::slug(&format!("squad-oc {folder}"), 100);
    let file = format!(".github/workflows/{name}.yml");
    if top.join(&file).symlink_metadata().is_ok() {
        outcome.notes.push(format!(
            "{file} exists, and was kept; delete it to get a new one"
        ));
        return Ok(());
    }
    let context = json!({ "name": name, "project": json!(format!("./{folder}")).to_string(), "opencode": opencode::TESTED_VERSION });
    let workflow = templates::render("github/workflow.yml", context)?;
    outcome.changes.create(top, &file, workflow)?;
    outcome.notes.push(format!(
        "set the variables and secrets named at the top of {file}, then commit it with the team"
    ));
    if !project.team_dir()?.starts_with(root) {
        outcome.notes.push(
            "the team is outside the repository, so add a step that fetches it, or move it back in"
                .into(),
        );
    }
    Ok(())
}
