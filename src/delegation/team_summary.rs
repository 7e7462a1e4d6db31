//! What the coordinator is told of the team when it starts, and after compaction.

use serde_json::json;

use super::conversation::FREE_READS;
use super::event::Answer;
use super::hook::Hook;
use crate::actions::tasks::summary::open_tasks;
use crate::error::Result;
use crate::sys::text;
use crate::team::{Member, Team};
use crate::templates;
use crate::workspace::existing_ledger;

/// Claude Code takes 10,000 characters from a hook, and the open tasks may need 4,000.
const ROSTER_BYTES: usize = 4000;

impl Hook {
    pub(super) fn team_summary(&self) -> Result<Answer> {
        let team = Team::load(&self.project)?;
        let line = |member: &Member| {
            let role = text::abridge(&text::one_line(&member.role), 60);
            format!("- {} ({role}): `{}`\n", member.name, member.id)
        };
        let members: String = team.workers().map(line).collect();
        if members.is_empty() {
            return Ok(Answer::Nothing);
        }
        let ledger = existing_ledger(&self.project)?;
        let tasks = ledger.as_ref().map(open_tasks).transpose()?;
        let tasks = tasks.filter(|tasks| !tasks.is_empty());
        let context = json!({
            "strict": self.is_strict(),
            "reads": FREE_READS,
            "members": text::abridge(members.trim_end(), ROSTER_BYTES),
            "tasks": tasks.map(|tasks| text::fenced("text", &tasks)),
        });
        templates::render("opencode/state.md", context).map(Answer::State)
    }
}
