//! Who should have the work instead, how to hand it over, and what that would save.

use super::conversation::{Conversation, FREE_READS};
use super::event::Caller;
use super::hook::Hook;
use crate::actions::windows;
use crate::engine::opencode::Major;
use crate::error::Result;
use crate::ledger::Ledger;
use crate::report::usage;
use crate::scaffold::agent_file;
use crate::team::{Member, Team};
use crate::workspace::existing_ledger;

const BYTES_PER_TOKEN: u64 = 4;
/// About where the hosts cut a read short.
const MOST_BYTES_READ: u64 = 50_000;
/// For a web page or a file that does not exist yet, until the team has figures of its own.
const GUESSED_TOKENS: u64 = 2000;

pub enum Work {
    Reading,
    Web,
    Editing(Vec<String>),
}

impl Hook {
    /// `None` if this conversation is itself a worker, or nobody could take the work.
    pub(super) fn suggest(
        &self,
        conversation: &Conversation,
        work: &Work,
    ) -> Result<Option<String>> {
        let (team, ledger) = (Team::load(&self.project)?, existing_ledger(&self.project)?);
        let (what, files) = match work {
            Work::Reading => (
                format!("You are past {FREE_READS} file reads in a row. Hand the reading"),
                &conversation.files[..],
            ),
            Work::Web => ("Hand the web research".to_owned(), &[][..]),
            Work::Editing(files) => ("Hand the change".to_owned(), &files[..]),
        };
        let Some(member) = owner(&team, files) else {
            return Ok(None);
        };
        let named = std::env::var("SQUAD_OC_WINDOW").ok();
        let window = conversation.window.as_ref().or(named.as_ref());
        if let Some((ledger, window)) = ledger.as_ref().zip(window)
            && windows::has_duties(ledger, window)?
        {
            return Ok(None);
        }
        let Some(how) = self.how_to_delegate(&member, work, ledger.as_ref())? else {
            return Ok(None);
        };
        let saving = self.saving(files, ledger.as_ref())?;
        Ok(Some(format!(
            "{what} to {how}. Estimated saving: {saving}."
        )))
    }

    fn how_to_delegate(
        &self,
        member: &Member,
        work: &Work,
        ledger: Option<&Ledger>,
    ) -> Result<Option<String>> {
        let (flag, kind) = match (self.caller, work) {
            (Caller::Opencode(major), _) => {
                let is_cast = self.project.root.join(agent_file(&member.agent)).exists();
                let call = match major {
                    Major::V1 => "task tool with subagent_type",
                    Major::V2 => "subagent tool with agent",
                };
                let how = format!("{}: call the {call} \"{}\"", member.name, member.agent);
                return Ok(is_cast.then_some(how));
            }
            // Tasks have no web tools.
            (_, Work::Web) => return Ok(Some("a subagent: call the Agent tool".into())),
            (_, Work::Reading) => (" and read_only", &self.settings.engine_for.kind.research),
            (_, Work::Editing(_)) => ("", &self.settings.engine_for.kind.code),
        };
        let mut assigned = self.settings.engine_for.member.iter();
        let own = assigned.find_map(|(name, engine)| member.is_called(name).then_some(engine));
        let engine = own.or(kind.as_ref().filter(|_| member.model.is_none()));
        if !self.can_start_a_task(engine, work, ledger)? {
            return Ok(None);
        }
        let on = engine.map_or(String::new(), |engine| format!(", on {engine}"));
        Ok(Some(format!(
            "{}{on}: call mcp__squad__add with member \"{}\"{flag}, then mcp__squad__wait",
            member.name, member.id
        )))
    }

    fn can_start_a_task(
        &self,
        engine: Option<&String>,
        work: &Work,
        ledger: Option<&Ledger>,
    ) -> Result<bool> {
        let (engines, limits) = (&self.settings.engines, &self.settings.limits);
        let candidates = engine.map_or_else(|| engines.order(), |engine| vec![engine.clone()]);
        let (usd, prompts) = ledger.map(Ledger::today).transpose()?.unwrap_or_default();
        let is_within_budget = usd < limits.day_usd.0 && u64::from(prompts) < limits.day_prompts;
        let mut folders = self.project.root.ancestors();
        Ok(candidates.iter().any(|name| engines.locate(name).is_ok())
            && is_within_budget
            && (matches!(work, Work::Reading) || folders.any(|top| top.join(".git").exists())))
    }

    fn saving(&self, files: &[String], ledger: Option<&Ledger>) -> Result<String> {
        let sizes = files
            .iter()
            .flat_map(|file| self.project.root.join(file).metadata());
        let bytes: u64 = sizes.map(|file| file.len().min(MOST_BYTES_READ)).sum();
        let (tokens, basis) = match ledger.map(usage::saving_per_task).transpose()?.flatten() {
            Some(saving) => (
                saving.tokens,
                format!("the median of {} tasks", saving.sample),
            ),
            None if bytes == 0 => (GUESSED_TOKENS, "a guess".into()),
            None => (
                bytes.div_ceil(BYTES_PER_TOKEN),
                "from the size of these files".into(),
            ),
        };
        let tokens = usage::thousands(tokens);
        Ok(format!("about {tokens} tokens ({basis})"))
    }
}

/// The member whose area `files` are, or else the lead, or anyone.
fn owner(team: &Team, files: &[String]) -> Option<Member> {
    let routed = files
        .first()
        .and_then(|_| team.route(&files.join(" ")).member);
    routed.or_else(|| team.lead().or(team.workers().next()).cloned())
}
