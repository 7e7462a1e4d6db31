//! The members, the windows that have joined them, and what the team remembers.

use serde_json::{Value, json};

use super::paging::Paging;
use super::{Choices, card};
use crate::actions::tasks::{Board, Group};
use crate::actions::windows;
use crate::error::Result;
use crate::sys::text;
use crate::team::Team;
use crate::team::memory::{self, Search};
use crate::workspace::Workspace;

const CHARTER_BYTES: usize = 6000;
const DECISIONS: usize = 25;
/// Past this many, better words help more than another page.
const MATCHES: usize = 200;

/// Those who can be given a task.
pub fn workers(workspace: &Workspace) -> Result<Value> {
    let team = Team::load(&workspace.project)?;
    let workers = team.members.iter().filter(|member| member.is_worker());
    Ok(json!({"members": workers.map(|member| &member.name).collect::<Vec<_>>()}))
}

pub fn members(workspace: &Workspace, board: &Board, choices: &Choices) -> Result<Value> {
    let team = Team::load(&workspace.project)?;
    let running: Vec<_> = board.ids(Group::Running).collect();
    let running = card::briefs(workspace, &running)?;
    let is_wanted = |about: String| text::has_words(&about, &choices.q);
    let mut members = Vec::new();
    for member in &team.members {
        let charter = member.charter()?;
        if is_wanted(format!("{} {} {charter}", member.name, member.role)) {
            let own = running.iter().filter(|task| task["member"] == member.name);
            members.push(json!({
                "id": member.id,
                "name": member.name,
                "role": member.role,
                "status": member.status,
                "model": team.model_of(member),
                "is_worker": member.is_worker(),
                "charter": text::abridge(charter.trim(), CHARTER_BYTES),
                "tasks": own.collect::<Vec<_>>(),
            }));
        }
    }
    let mut others = windows::overview(workspace)?;
    (others.windows).retain(|it| is_wanted(format!("{} {}", it.window.name, it.window.client)));
    (others.mail).retain(|it| is_wanted(format!("{} {} {}", it.from, it.to, it.text)));
    let mail = card::letters(&others.mail);
    Ok(json!({"members": members, "windows": others.windows, "mail": mail}))
}

/// What a search finds, as `recall` would; without one, the newest.
pub fn decisions(workspace: &Workspace, choices: &Choices) -> Result<Value> {
    let team = workspace.project.team_dir()?;
    let (standing, entries, paging) = if choices.q.trim().is_empty() {
        let paging = |count| Paging::new(count, DECISIONS, choices.page);
        let (count, found) = memory::newest(&team, |count| paging(count).range())?;
        (found.standing, found.matches, paging(count))
    } else {
        let search = Search {
            query: &choices.q,
            member: None,
            base_logs: &[],
            limit: MATCHES,
        };
        let found = memory::find(&team, &search)?;
        let paging = Paging::new(found.matches.len(), DECISIONS, choices.page);
        (found.standing, paging.of(&found.matches).to_vec(), paging)
    };
    Ok(json!({"standing": standing, "entries": entries, "paging": paging}))
}
