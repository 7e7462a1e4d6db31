//! Skills: folders of instructions that an agent loads when a task calls for them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{AgentFile, files, layers};
use crate::sys::text;
use crate::templates;

/// Other tools' folders that OpenCode also reads, each with the variable that turns off the copy in the home folder.
const OTHERS: [(&str, &str); 2] = [
    (".claude/skills", "OPENCODE_DISABLE_CLAUDE_CODE"),
    (".agents/skills", "OPENCODE_DISABLE_EXTERNAL_SKILLS"),
];

#[derive(Debug, Clone, serde::Serialize)]
pub struct Skill {
    pub name: String,
    pub description: String,
    #[serde(skip)]
    pub text: String,
    /// With links resolved.
    #[serde(skip)]
    pub folder: PathBuf,
}

/// By name. The project's skill wins over the user's of the same name.
pub fn find(project: &Path, layers: &[Value]) -> Vec<Skill> {
    let found = places(project, layers)
        .into_iter()
        .flat_map(|place| files::files_below(&place));
    let found = found.filter(|file| file.file_name() == "SKILL.md");
    let skills = found.filter_map(|file| read(file.path()));
    // The skills that `init` writes are about running the team, which a member does not do in a step.
    let is_ours =
        |skill: &Skill| templates::source(&format!("opencode/skills/{}.md", skill.name)).is_some();
    let skills = skills.filter(|skill| !is_ours(skill));
    let by_name: BTreeMap<_, _> = skills.map(|skill| (skill.name.clone(), skill)).collect();
    let confine = |mut skill: Skill| {
        // A skill's folder is opened to the member, and this one holds the user's own files.
        if project.starts_with(&skill.folder) {
            skill.folder.push("SKILL.md");
        }
        skill
    };
    by_name.into_values().map(confine).collect()
}

/// In order of precedence, lowest first.
fn places(project: &Path, layers: &[Value]) -> Vec<PathBuf> {
    let mut places = Vec::new();
    for (folder, switch) in OTHERS {
        if std::env::var_os(switch).is_none() {
            places.extend(etcetera::home_dir().map(|home| home.join(folder)));
        }
        places.extend(files::levels(project).iter().map(|it| it.join(folder)));
    }
    for folder in [files::user_folders(), files::folders(project)].concat() {
        places.extend(files::folders_of(&folder, "skill"));
    }
    for skills in layers.iter().map(|layer| &layer["skills"]) {
        // Version 2 has one list, and version 1 has two.
        let lists = [skills, &skills["paths"], &skills["urls"]];
        for entry in lists.into_iter().flat_map(layers::strings) {
            places.extend(if entry.contains("://") {
                downloaded()
            } else {
                Some(layers::locate(entry, project))
            });
        }
    }
    places
}

/// Where OpenCode keeps the skills that it has fetched from an address.
fn downloaded() -> Option<PathBuf> {
    let places = etcetera::base_strategy::Xdg::new().ok()?;
    Some(etcetera::BaseStrategy::cache_dir(&places).join("opencode/skills"))
}

/// As in OpenCode, a file that cannot be read, or does not say what it is for, is no skill.
fn read(path: &Path) -> Option<Skill> {
    let AgentFile { fields, prompt } = AgentFile::read(path).ok()?;
    let folder = path.parent()?;
    let name = fields["name"].as_str().or(folder.file_name()?.to_str())?;
    Some(Skill {
        name: text::one_line(name),
        description: text::one_line(fields["description"].as_str()?),
        text: prompt,
        folder: dunce::canonicalize(folder).ok()?,
    })
}
