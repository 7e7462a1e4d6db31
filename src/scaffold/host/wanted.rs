//! The OpenCode files that the templates produce for a team.

use serde_json::{Value, json};

use super::{COORDINATOR_FILE, agent_file};
use crate::error::Result;
use crate::scaffold::profession;
use crate::sys::frontmatter;
use crate::team::{Member, Team, names};
use crate::templates;

/// What the coordinator may run even if the user has OpenCode ask before every command.
/// None of these changes the user's code or writes to GitHub.
const TRUSTED_COMMANDS: [&str; 20] = [
    "brief",
    "cast",
    "charter",
    "decide",
    "doctor",
    "models",
    "recall",
    "route",
    "status",
    "task add",
    "task answer",
    "task diff",
    "task list",
    "task log",
    "task plan",
    "task retry",
    "task run",
    "task show",
    "task stop",
    "task wait",
];

/// What OpenCode asks about even if it asks about nothing else. The later rule wins.
const GUARDED_FLAGS: [&str; 5] = [
    "--no-sandbox",
    "--yolo",
    "--auto-merge",
    "--issues",
    "--mcp",
];

const SKILLS: [(&str, &str); 2] = [
    (
        "squad-team",
        "Use to work with this project's squad: its commands, where decisions and lessons are kept, and how to split work into tasks",
    ),
    (
        "squad-handoff",
        "Use to pass unfinished work or a review to another member of the squad, outside a queued task",
    ),
];

const COMMANDS: [(&str, &str); 9] = [
    ("squad-status", "Show the team and its tasks"),
    (
        "squad-cast",
        "Propose a team for this project, then cast it",
    ),
    ("squad-review", "Have the team review a change"),
    (
        "squad-brief",
        "What was finished, what is next, and what needs you",
    ),
    ("squad-config", "Show the settings, or change one"),
    (
        "squad-capacity",
        "Show or record how much of each engine's limit is used",
    ),
    (
        "squad-git-health",
        "Find broken links, spent branches and unsaved work",
    ),
    (
        "squad-generate",
        "Draft a skill, and install it after your yes",
    ),
    ("squad-workflow", "List the workflows, or run one"),
];

/// A path from the project's root, and the text for it.
pub type File = (String, String);

/// `folder` is how the agents name the one that holds the members' folders.
pub fn agents(team: &Team, folder: &str) -> Result<Vec<File>> {
    let mut files = vec![coordinator(team)?];
    for member in &team.members {
        files.push(agent(team, member, folder)?);
    }
    Ok(files)
}

fn coordinator(team: &Team) -> Result<File> {
    let trusted = TRUSTED_COMMANDS.map(|command| (format!("squad-oc {command} *"), "allow"));
    let guarded = GUARDED_FLAGS.map(|flag| (format!("squad-oc * {flag}*"), "ask"));
    let permission = json!({
        "task": "allow",
        "bash": Value::from_iter(trusted.into_iter().chain(guarded)),
        // OpenCode takes no notice of a tool's being marked destructive.
        "squad_merge": "ask",
    });
    let description = "Squad — Coordinator: sets up the team and hands it work";
    let model = team.coordinator_model.as_deref();
    let fields = agent_fields(description, "primary", model, permission);
    let text = frontmatter::compose(&fields, &coordinator_prompt(true)?)?;
    Ok((COORDINATOR_FILE.to_owned(), text))
}

/// Only in OpenCode can the coordinator also call members itself.
pub fn coordinator_prompt(in_opencode: bool) -> Result<String> {
    let roles: Vec<_> = profession::KNOWN.iter().map(|known| &known.role).collect();
    templates::render(
        "opencode/coordinator.md",
        json!({ "roles": roles, "in_opencode": in_opencode }),
    )
}

fn agent(team: &Team, member: &Member, folder: &str) -> Result<File> {
    let Member { id, name, role, .. } = member;
    let permission = json!({ "edit": "allow", "bash": "allow" });
    let description = format!("{name} — {role}");
    let fields = agent_fields(&description, "subagent", team.model_of(member), permission);
    let own = member.folder.file_name().unwrap_or_default();
    let folder = format!("{folder}/{}", own.display());
    let context = json!({ "id": id, "name": name, "role": role, "folder": folder });
    let text = frontmatter::compose(&fields, &templates::render("opencode/member.md", context)?)?;
    Ok((agent_file(&member.agent), text))
}

/// No other key belongs here: OpenCode sends those it does not know to the provider.
fn agent_fields(description: &str, mode: &str, model: Option<&str>, permission: Value) -> Value {
    let mut fields = json!({ "description": description, "mode": mode });
    if let Some(model) = model {
        fields["model"] = model.into();
    }
    fields["permission"] = permission;
    fields
}

pub fn skill(folder: &str, name: &str, description: &str) -> Result<File> {
    let fields = json!({ "name": name, "description": description });
    let body = templates::render(&format!("opencode/skills/{name}.md"), ())?;
    let path = format!("{folder}/skills/{name}/SKILL.md");
    Ok((path, frontmatter::compose(&fields, &body)?))
}

/// The files that are the same for every team.
pub fn others() -> Result<Vec<File>> {
    let render = |name: &str| templates::render(name, ());
    let mut files = vec![
        (".squad/.gitignore".into(), render("team/gitignore")?),
        (".opencode/.gitignore".into(), render("opencode/gitignore")?),
    ];
    for (name, description) in SKILLS {
        files.push(skill(".opencode", name, description)?);
    }
    for (name, description) in COMMANDS {
        let fields = json!({ "description": description, "agent": names::COORDINATOR });
        let text =
            frontmatter::compose(&fields, &render(&format!("opencode/commands/{name}.md"))?)?;
        files.push((format!(".opencode/commands/{name}.md"), text));
    }
    Ok(files)
}
