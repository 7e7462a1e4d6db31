//! Grouping calls into the rows of a report.

use std::collections::HashMap;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::task::{Outcome, TaskId};
use crate::team::Team;
use crate::trace::usage::{Line, Tally};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum By {
    Day,
    Member,
    Model,
    Engine,
    Task,
    #[value(alias = "session")]
    Conversation,
}

/// Has only what it is grouped by. Calls outside any task have no `task`.
#[derive(Debug, Serialize)]
pub struct Row {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub day: Option<Date>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub engine: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
    /// Of the task or the conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    pub calls: u32,
    /// `None` if no call was measured.
    pub tokens: Option<TokenCounts>,
    /// Dollars, of the calls that have a price; `None` if none has.
    pub cost: Option<f64>,
    pub unpriced_calls: u32,
    pub unmeasured_calls: u32,
    /// The cost in words, such as `$1.20 + unpriced`.
    pub price: String,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TokenCounts {
    pub fresh: u64,
    pub cached: u64,
    pub cache_write: u64,
    pub output: u64,
    pub reasoning: u64,
    pub total: u64,
}

impl From<&Tally> for Figures {
    fn from(tally: &Tally) -> Self {
        Self {
            calls: tally.calls,
            tokens: tally.measured().map(|tokens| TokenCounts {
                fresh: tokens.input,
                cached: tokens.cache_read,
                cache_write: tokens.cache_write,
                output: tokens.output,
                reasoning: tokens.reasoning,
                total: tokens.total(),
            }),
            // The last digits of a sum depend on the order of adding.
            cost: tally.cost().map(|usd| (usd * 1e9).round() / 1e9),
            unpriced_calls: tally.unpriced,
            unmeasured_calls: tally.unmeasured,
            price: tally.price(),
        }
    }
}

/// Names are indexes of [`Table::names`], so that adding a line allocates nothing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    day: Option<Date>,
    task: Option<TaskId>,
    /// The member, model, engine and conversation.
    names: [Option<usize>; 4],
}

struct Group {
    tally: Tally,
    task: Option<TaskId>,
    title: String,
}

pub struct Table<'a> {
    by: &'a [By],
    team: &'a Team,
    zone: TimeZone,
    names: Vec<String>,
    indexes: HashMap<String, usize>,
    /// For each agent, the index of its member's name, or else of its own.
    members: HashMap<String, usize>,
    groups: HashMap<Key, Group>,
    total: Tally,
}

impl<'a> Table<'a> {
    pub fn new(by: &'a [By], team: &'a Team) -> Self {
        Self {
            by,
            team,
            zone: TimeZone::system(),
            names: Vec::new(),
            indexes: HashMap::new(),
            members: HashMap::new(),
            groups: HashMap::new(),
            total: Tally::default(),
        }
    }

    pub fn add(&mut self, task: Option<TaskId>, line: &Line) {
        let by = self.by;
        let is_by = |what| by.contains(&what);
        let key = Key {
            day: is_by(By::Day).then(|| self.zone.to_datetime(line.at).date()),
            task: task.filter(|_| is_by(By::Task)),
            names: [
                is_by(By::Member).then(|| self.member(line.agent)),
                is_by(By::Model).then(|| self.index_of(line.model)),
                is_by(By::Engine).then(|| self.index_of(line.engine)),
                is_by(By::Conversation).then(|| self.index_of(line.conversation)),
            ],
        };
        let title = if is_by(By::Conversation) {
            line.title
        } else {
            ""
        };
        let group = self.groups.entry(key).or_insert_with(|| Group {
            tally: Tally::default(),
            task: task.filter(|_| is_by(By::Task) || is_by(By::Conversation)),
            title: title.into(),
        });
        group.tally.add(line.tally);
        self.total.add(line.tally);
    }

    fn index_of(&mut self, name: &str) -> usize {
        self.indexes.get(name).copied().unwrap_or_else(|| {
            self.indexes.insert(name.into(), self.names.len());
            self.names.push(name.into());
            self.names.len() - 1
        })
    }

    fn member(&mut self, agent: &str) -> usize {
        self.members.get(agent).copied().unwrap_or_else(|| {
            let index = match (self.team.find(agent), agent) {
                (Some(member), _) => self.index_of(&member.name),
                (None, "") => self.index_of("built-in"),
                (None, agent) => self.index_of(agent),
            };
            self.members.insert(agent.into(), index);
            index
        })
    }

    /// The rows, by day and then dearest first, and their total.
    pub fn finish<'o>(self, tasks: impl Iterator<Item = &'o Outcome>) -> (Vec<Row>, Figures) {
        let titles: HashMap<_, _> = tasks.map(|task| (task.id, &task.title)).collect();
        let mut groups = Vec::from_iter(self.groups);
        let name = |index: Option<usize>| index.map(|index| &self.names[index]);
        groups.sort_unstable_by(|(key, one), (other_key, other)| {
            (key.day.cmp(&other_key.day))
                .then(other.tally.usd.total_cmp(&one.tally.usd))
                .then(other.tally.tokens.total().cmp(&one.tally.tokens.total()))
                .then(key.task.cmp(&other_key.task))
                .then_with(|| key.names.map(name).cmp(&other_key.names.map(name)))
        });
        let row = |(key, group): (Key, Group)| {
            let [member, model, engine, conversation] = key.names.map(|it| name(it).cloned());
            let title = group.task.and_then(|task| titles.get(&task).copied());
            Row {
                day: key.day,
                member,
                model,
                engine,
                task: group.task,
                conversation,
                title: Some(title.cloned().unwrap_or(group.title)).filter(|it| !it.is_empty()),
                figures: Figures::from(&group.tally),
            }
        };
        (groups.into_iter().map(row).collect(), (&self.total).into())
    }
}
