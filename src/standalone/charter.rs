//! What an agent needs to know about its team, read when it asks. This is how a linked or external
//! team reaches agents, without their own files naming a folder outside the project.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::error::Result;
use crate::sys::{files, text};
use crate::team::{Member, Project, ROUTING, Team};

/// The most that is shown of each file. OpenCode cuts a command's output at 50 KB.
const BUDGET_BYTES: usize = 12 << 10;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Briefing {
    pub team_dir: PathBuf,
    /// One line for each member; empty in a member's own briefing.
    pub roster: Vec<String>,
    pub files: Vec<Excerpt>,
}

#[derive(Debug, Serialize)]
pub struct Excerpt {
    pub path: String,
    pub text: String,
}

/// For `name`: the team's rules, their charter and their notes. For the coordinator: the roster,
/// the rules and the routing.
pub fn briefing(project: &Project, name: Option<&str>) -> Result<Briefing> {
    let team = Team::load(project)?;
    let member = name.map(|name| team.require(name)).transpose()?;
    let mut paths = vec![team.dir.join("charter.md")];
    match member {
        Some(member) => paths.extend(
            ["charter.md", "knowledge.md", "history.md"].map(|name| member.folder.join(name)),
        ),
        None => paths.push(team.dir.join(ROUTING)),
    }
    let excerpts = paths
        .iter()
        .filter_map(|path| excerpt(project, &team, path).transpose());
    Ok(Briefing {
        files: excerpts.collect::<Result<_>>()?,
        roster: match member {
            Some(_) => Vec::new(),
            None => team.members.iter().map(introduce).collect(),
        },
        team_dir: team.dir,
    })
}

fn introduce(member: &Member) -> String {
    let mut about = format!("agent `{}`", member.agent);
    if !member.is_worker() {
        about += "; the program does this job";
    }
    format!("{}, {} ({about})", member.name, member.role)
}

fn excerpt(project: &Project, team: &Team, path: &Path) -> Result<Option<Excerpt>> {
    let Some(whole) = files::read_text_inside(&team.dir, path)? else {
        return Ok(None);
    };
    let whole = whole.replace("\r\n", "\n").replace('\r', "\n");
    let is_notes = path.ends_with("knowledge.md") || path.ends_with("history.md");
    let text = if whole.len() <= BUDGET_BYTES {
        whole
    } else if is_notes {
        format!(
            "(Older notes are left out; `squad-oc recall` searches them.)\n…{}",
            text::tail(&whole, BUDGET_BYTES)
        )
    } else {
        format!(
            "{}…\n(The rest is in the file.)",
            text::head(&whole, BUDGET_BYTES)
        )
    };
    Ok(Some(Excerpt {
        path: project.show(path),
        text,
    }))
}
