//! The loaded team.

use std::path::{Path, PathBuf};

use super::markdown::words;
use super::project::ROSTER;
use super::roster::{Entry, Kind, Roster};
use super::routing::{Route, Rules};
use super::{Config, Member, Project, names};
use crate::error::{Error, Result};
use crate::sys::{files, text};

#[derive(Debug, Clone)]
pub struct Team {
    /// Holds the roster, charters and memory.
    pub dir: PathBuf,
    /// The agents: no humans, `@copilot` or retired members.
    pub members: Vec<Member>,
    /// Inherited by members that have no pin.
    pub coordinator_model: Option<String>,
    /// What could not be used in `team.md`.
    pub problems: Vec<Problem>,
    routing: String,
}

/// A line of a team file that could not be used.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub line: usize,
    pub message: String,
}

impl Team {
    pub fn load(project: &Project) -> Result<Self> {
        let config = Config::load(project)?;
        let dir = project.team_dir_by(&config)?;
        let path = dir.join(ROSTER);
        let roster = files::read_text(&path)?.ok_or_else(|| {
            Error::new(format!("{} is missing", project.show(&path)))
                .hint("restore it from git, or run `squad-oc init` to write a new one")
        })?;
        let themed =
            config.get("themeOrigin") == Some("applied") || dir.join("mentions.md").exists();
        let mut team = Self::of(&Roster::parse(&roster), &dir, themed);
        team.routing = files::read_text(&dir.join("routing.md"))?.unwrap_or_default();
        Ok(team)
    }

    /// `themed` says that the office theme was applied to a team that kept its ids.
    pub fn of(roster: &Roster, dir: &Path, themed: bool) -> Self {
        let mut team = Self {
            dir: dir.to_owned(),
            members: Vec::new(),
            coordinator_model: None,
            problems: Vec::new(),
            routing: String::new(),
        };
        team.coordinator_model = roster.coordinator().and_then(|entry| team.pin_of(entry));
        for entry in &roster.entries {
            match entry.kind {
                Kind::Agent => team.enrol(entry, themed),
                Kind::Unsafe => team.note(
                    entry,
                    "its name or charter path is not a plain folder under agents/",
                ),
                _ => {}
            }
        }
        team
    }

    fn enrol(&mut self, entry: &Entry, themed: bool) {
        let renamed = themed && names::OFFICE.contains(&(&entry.id, &entry.name));
        let agent = names::agent_of(&if renamed {
            names::id_of(&entry.name)
        } else {
            entry.id.clone()
        });
        if self
            .members
            .iter()
            .any(|member| member.id == entry.id || member.agent == agent)
        {
            return self.note(entry, "an earlier row has the same id");
        }
        let agents = self.dir.join("agents");
        let mut folder = agents.join(entry.folder.as_ref().unwrap_or(&entry.id));
        if !entry.id.is_ascii() && !folder.exists() && agents.join(&agent).exists() {
            folder = agents.join(&agent);
        }
        let model = self.pin_of(entry);
        self.members.push(Member {
            id: entry.id.clone(),
            name: entry.name.clone(),
            role: entry.role.clone(),
            status: entry.status.clone(),
            model,
            agent,
            folder,
        });
    }

    fn pin_of(&mut self, entry: &Entry) -> Option<String> {
        let model = &entry.model;
        if names::is_model(model) {
            return Some(model.clone());
        }
        if words(model).any(|word| !["auto", "default", "inherit", "none"].contains(&word.as_str()))
        {
            self.note(
                entry,
                &format!("the model `{model}` is ignored, as it is not `provider/model`"),
            );
        }
        None
    }

    fn note(&mut self, entry: &Entry, message: &str) {
        self.problems.push(Problem {
            line: entry.row.line,
            message: format!("{}: {message}", text::abridge(&entry.name, 80)),
        });
    }

    pub fn find(&self, id_or_name: &str) -> Option<&Member> {
        let wanted = id_or_name.trim().trim_start_matches('@').to_lowercase();
        let members = || self.members.iter();
        (members().find(|member| member.id == wanted))
            .or_else(|| members().find(|member| member.name.to_lowercase() == wanted))
            .or_else(|| members().find(|member| member.is_called(&wanted)))
    }

    pub fn require(&self, name: &str) -> Result<&Member> {
        self.find(name).ok_or_else(|| {
            let ids: Vec<&str> = self
                .members
                .iter()
                .map(|member| member.id.as_str())
                .collect();
            Error::new(format!("the team has no member called `{name}`")).hint(if ids.is_empty() {
                "it has no members yet: add one with `squad-oc cast --add NAME`".to_owned()
            } else {
                format!("its members are {}", ids.join(", "))
            })
        })
    }

    /// The member who triages and reviews.
    pub fn lead(&self) -> Option<&Member> {
        let rank = |member: &Member| {
            let role: Vec<String> = words(&member.role).collect();
            let role: Vec<&str> = role.iter().map(String::as_str).collect();
            match role[..] {
                _ if member.id == "lead" => Some(0),
                ["lead"] => Some(1),
                [
                    "tech" | "technical" | "team" | "project" | "squad",
                    "lead",
                    ..,
                ] => Some(2),
                ["lead", ..] => Some(3),
                _ if role.contains(&"architect") => Some(4),
                _ => role.contains(&"lead").then_some(5),
            }
        };
        let ranked = self
            .workers()
            .filter_map(|member| Some((rank(member)?, member)));
        ranked
            .min_by_key(|(rank, _)| *rank)
            .map(|(_, member)| member)
    }

    /// The members who take tasks: all but Scribe and Ralph.
    pub fn workers(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.is_worker())
    }

    /// Who should do the work that `text` describes. Its first line counts as the title.
    pub fn route(&self, text: &str) -> Route {
        self.rules().route(text)
    }

    pub fn rules(&self) -> Rules<'_> {
        Rules::parse(&self.routing, self)
    }
}
