//! [`Team`]: the members and routing rules, loaded from the team's files.

use std::path::{Path, PathBuf};

use super::markdown::{is_among, words};
use super::roster::{self, Entry, Kind, Roster, undecorated};
use super::routing::{Route, Rules};
use super::{Config, MENTIONS, Member, Project, ROSTER, ROUTING, names};
use crate::error::{Error, Result};
use crate::sys::{files, text};

/// The largest team seen in public has 22 agents.
const MAX_ROWS: usize = 500;
const MAX_BYTES: usize = 1 << 20;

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
    /// Whether `team.md` has a table for members at all.
    pub has_roster: bool,
    /// The office theme was applied to a team that kept its ids.
    pub has_applied_theme: bool,
    routing: String,
}

/// A line of a team file that could not be used.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub line: usize,
    pub message: String,
}

impl Problem {
    /// The first line with a letter that could not be decoded. Damaged emoji are common, and ignored.
    pub fn of_encoding(text: &str) -> Option<Self> {
        text.find(char::REPLACEMENT_CHARACTER)?;
        let is_damaged = |word: &str| {
            word.contains(char::REPLACEMENT_CHARACTER) && word.contains(char::is_alphabetic)
        };
        let place = text
            .lines()
            .position(|line| line.split([' ', '|']).any(is_damaged))?;
        Some(Self {
            line: place + 1,
            message: "a letter cannot be read; save the file as UTF-8".into(),
        })
    }

    pub fn in_file(&self, file: &str) -> String {
        format!("{file}:{}: {}", self.line, self.message)
    }
}

impl Team {
    pub fn load(project: &Project) -> Result<Self> {
        let config = Config::load(project)?;
        let dir = project.team_dir_by(&config)?;
        Self::read(project, &config, |name| files::read_bytes(&dir.join(name)))
    }

    /// Builds the team from the files of its folder, as `file` gives them.
    pub fn read(
        project: &Project,
        config: &Config,
        file: impl Fn(&str) -> Result<Option<Vec<u8>>>,
    ) -> Result<Self> {
        let dir = project.team_dir_by(config)?;
        let text = |name| match file(name)? {
            Some(bytes) if bytes.len() > MAX_BYTES => {
                Err(Error::new(format!("{name} is larger than 1 MiB"))
                    .hint("keep its tables, and move the rest to another file"))
            }
            bytes => Ok(bytes.map(|bytes| files::decode(&bytes))),
        };
        let source = text(ROSTER)?.ok_or_else(|| project.no_roster(&dir))?;
        let roster = Roster::parse(&source);
        // A shared team comes with its mentions.md, but without its config.json.
        let has_map = text(MENTIONS)?.is_some_and(|map| map.contains("Tag now"));
        let mut team = Self {
            dir,
            members: Vec::new(),
            coordinator_model: None,
            problems: Problem::of_encoding(&source).into_iter().collect(),
            has_roster: roster.main_table().is_some(),
            has_applied_theme: has_map || config.get("themeOrigin") == Some("applied"),
            routing: text(ROUTING)?.unwrap_or_default(),
        };
        if roster.entries.len() > MAX_ROWS {
            let message = format!("{ROSTER} lists more than {MAX_ROWS} members");
            return Err(Error::new(message).hint("move former members to another file"));
        }
        if !team.has_roster
            && let Some(line) = roster::heading_line(&source)
        {
            let message = "members are read only from a table, such as `| Name | Role |`".into();
            team.problems.push(Problem { line, message });
        }
        team.coordinator_model = roster.coordinator().and_then(|entry| team.pin_of(entry));
        for entry in &roster.entries {
            match entry.kind {
                Kind::Agent => team.add_member(entry),
                Kind::Unsafe => team.add_problem(
                    entry,
                    "its name or charter path is not a plain folder under agents/",
                ),
                _ => {}
            }
        }
        Ok(team)
    }

    fn add_member(&mut self, entry: &Entry) {
        let renamed = self.has_applied_theme && names::OFFICE.contains(&(&entry.id, &entry.name));
        let tag = renamed.then(|| names::id_of(&entry.name));
        let agent = names::agent_of(tag.as_ref().unwrap_or(&entry.id));
        let is_same = |member: &Member| member.id == entry.id || member.agent == agent;
        if self.members.iter().any(is_same) {
            return self.add_problem(entry, "an earlier row has the same id");
        }
        let model = self.pin_of(entry);
        self.members.push(Member {
            id: entry.id.clone(),
            name: entry.name.clone(),
            role: entry.role.clone(),
            status: entry.status.clone(),
            model,
            agent,
            folder: self.folder_of(entry),
        });
    }

    /// Tries other spellings too: the roster may come from a file system that ignores case and accents.
    fn folder_of(&self, entry: &Entry) -> PathBuf {
        let path = |name: &String| self.dir.join("agents").join(name);
        let named = entry.folder.as_ref().unwrap_or(&entry.id);
        let plain = text::slug(&entry.id, names::MAX_ID_BYTES);
        [named, &entry.id, &plain]
            .into_iter()
            .filter(|name| names::is_safe(name))
            .map(path)
            .find(|folder| folder.exists())
            .unwrap_or_else(|| path(&Self::folder_named(&self.dir, named)))
    }

    /// `name` as the folder under `agents/` spells it, if there is one.
    pub fn folder_named(dir: &Path, name: &str) -> String {
        let folders = std::fs::read_dir(dir.join("agents")).into_iter().flatten();
        let names = folders.filter_map(|folder| folder.ok()?.file_name().into_string().ok());
        let alike = names.filter(|found| found.to_lowercase() == name.to_lowercase());
        alike.max().unwrap_or_else(|| name.to_owned())
    }

    fn pin_of(&mut self, entry: &Entry) -> Option<String> {
        let model = &entry.model;
        if names::is_model(model) {
            return Some(model.clone());
        }
        if words(model).any(|word| !is_among("auto default inherit none", &word)) {
            let message = format!("the model `{model}` is ignored, as it is not `provider/model`");
            self.add_problem(entry, &message);
        }
        None
    }

    fn add_problem(&mut self, entry: &Entry, message: &str) {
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

    /// The members that a cell such as `Ada 🔧 + Bo (review)` names, in order.
    pub fn named_in(&self, cell: &str) -> Vec<&Member> {
        let whole = self.find(undecorated(cell));
        let parts = cell.split(['+', '/', ',', '&', '(', '→', '—']);
        let parts = parts
            .flat_map(|part| part.split(" and "))
            .flat_map(|part| part.split(" or "));
        let one = |part: &str| {
            let part = undecorated(part);
            let has_role = |member: &&Member| member.role.eq_ignore_ascii_case(part);
            let mut by_role = self.members.iter().filter(has_role);
            self.find(part)
                .or_else(|| by_role.next().filter(|_| by_role.next().is_none()))
        };
        whole.map_or_else(|| parts.filter_map(one).collect(), |member| vec![member])
    }

    /// Whether the office theme names any member. A linked team may differ from what `config` says.
    pub fn is_themed(&self, config: &Config) -> bool {
        let has_tag = |member: &Member| {
            names::OFFICE
                .iter()
                .any(|(_, name)| name.eq_ignore_ascii_case(&member.agent))
        };
        (self.has_applied_theme || config.get("theme") == Some("office"))
            && self.members.iter().any(has_tag)
    }

    /// The member's own pin, else the coordinator's.
    pub fn model_of<'a>(&'a self, member: &'a Member) -> Option<&'a str> {
        let inherited = self.coordinator_model.as_deref();
        member.model.as_deref().or(inherited)
    }

    pub fn require(&self, name: &str) -> Result<&Member> {
        self.find(name).ok_or_else(|| {
            let ids: Vec<_> = self.members.iter().map(|it| it.id.as_str()).collect();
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
                [scope, "lead", ..] if is_among("tech technical team project squad", scope) => {
                    Some(2)
                }
                ["lead", ..] => Some(3),
                _ if role.contains(&"architect") => Some(4),
                _ => role.contains(&"lead").then_some(5),
            }
        };
        self.workers()
            .filter_map(|member| Some((rank(member)?, member)))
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
