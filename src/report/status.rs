//! The team at a glance. It reads only the start of large files.

use std::path::Path;

use serde::Serialize;

use crate::error::Result;
use crate::ralph;
use crate::runner::Zones;
use crate::settings::Settings;
use crate::share::link;
use crate::sys::{files, text};
use crate::task::State;
use crate::team::{Config, Member, Project, ROSTER, Team};
use crate::workspace::existing_ledger;

const DECISION_LINES: usize = 8;
const DECISION_BYTES: u64 = 8 << 10;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub description: Option<String>,
    pub team_dir: String,
    /// `local`, `linked` or `external`.
    pub location: &'static str,
    pub theme: &'static str,
    pub coordinator_model: Option<String>,
    pub members: Vec<Seat>,
    /// The first lines of `decisions.md`.
    pub decisions: Vec<String>,
    pub last_poll: Option<Poll>,
    /// `None` if it cannot be read; `problems` then says why.
    pub budget: Option<Zones>,
    /// Files of a team linked by URL that its remote does not have yet.
    pub unshared: Vec<String>,
    /// Rows of the roster that could not be used, and agents that cannot reach the team.
    pub problems: Vec<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Seat {
    pub id: String,
    pub name: String,
    pub role: String,
    pub status: String,
    pub agent: String,
    pub model: Option<String>,
    pub model_source: ModelSource,
}

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ModelSource {
    Member,
    Team,
    Session,
}

#[derive(Debug, Serialize)]
pub struct Poll {
    pub at: String,
    pub summary: String,
    pub error: Option<String>,
}

impl Status {
    /// Like [`Self::of`], with the budget and, for a team linked by URL, the files not yet shared.
    pub async fn in_full(project: &Project) -> Result<Self> {
        let mut status = Self::of(project)?;
        let settings = Settings::load(&project.local_dir());
        match settings.and_then(|it| Zones::read(&it, existing_ledger(project)?.as_ref())) {
            Ok(zones) => status.budget = Some(zones),
            Err(error) => status
                .problems
                .push(error.context("the budget is unknown").to_string()),
        }
        if status.location == "linked" {
            status.unshared = link::unshared(&Config::load(project)?).await?;
        }
        Ok(status)
    }

    pub fn of(project: &Project) -> Result<Self> {
        let (config, team) = (Config::load(project)?, Team::load(project)?);
        let roster = project.show(&team.dir.join(ROSTER));
        let mut problems: Vec<_> = team.problems.iter().map(|it| it.in_file(&roster)).collect();
        problems.extend(link::stranded_agents(project).unwrap_or_default());
        Ok(Self {
            description: config.get("projectDescription").map(str::to_owned),
            team_dir: team.dir.display().to_string(),
            location: match (config.get("linkPath"), config.get("externalPath")) {
                (Some(_), _) => "linked",
                (None, Some(_)) => "external",
                (None, None) => "local",
            },
            theme: if team.is_themed(&config) {
                "office"
            } else {
                "none"
            },
            members: team.members.iter().map(|it| Seat::of(&team, it)).collect(),
            decisions: first_decisions(&team.dir.join("decisions.md"))?,
            last_poll: last_poll(project),
            budget: None,
            unshared: Vec::new(),
            problems,
            coordinator_model: team.coordinator_model,
        })
    }
}

impl Seat {
    fn of(team: &Team, member: &Member) -> Self {
        Self {
            id: member.id.clone(),
            name: member.name.clone(),
            role: member.role.clone(),
            status: member.status.clone(),
            agent: member.agent.clone(),
            model: team.model_of(member).map(str::to_owned),
            model_source: match (&member.model, &team.coordinator_model) {
                (Some(_), _) => ModelSource::Member,
                (None, Some(_)) => ModelSource::Team,
                (None, None) => ModelSource::Session,
            },
        }
    }
}

/// The budget and the open tasks, for a prompt or a status bar.
pub fn line(project: &Project) -> Result<String> {
    let settings = Settings::load(&project.local_dir())?;
    let ledger = existing_ledger(project)?;
    let mut phrases = Zones::read(&settings, ledger.as_ref())?.phrases();
    let groups: [(&[State], _); 3] = [
        (&State::UNFINISHED, "under way"),
        (&[State::Ready], "ready"),
        (&[State::NeedsYou], "for you"),
    ];
    for (states, words) in groups {
        let count = ledger.as_ref().map_or(Ok(0), |it| it.count_in(states))?;
        phrases.extend((count > 0).then(|| format!("{count} {words}")));
    }
    Ok(phrases.join(" | "))
}

fn first_decisions(path: &Path) -> Result<Vec<String>> {
    let head = files::read_head(path, DECISION_BYTES)?;
    let is_text = |line: &&str| !["", "---"].contains(line) && !line.starts_with("<!--");
    let mut lines = head.lines().map(str::trim).filter(is_text).peekable();
    let _title = lines.next_if(|line| line.starts_with("# "));
    let first = lines.take(DECISION_LINES);
    Ok(first.map(|line| text::abridge(line, 160)).collect())
}

/// A damaged file is for `watch --health` to report.
fn last_poll(project: &Project) -> Option<Poll> {
    let heartbeat = ralph::Status::read(project).ok()??;
    Some(Poll {
        at: heartbeat.last_poll?.to_string(),
        summary: heartbeat.last_summary,
        error: heartbeat.last_error.filter(|error| !error.is_empty()),
    })
}
