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

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Key {
    day: Option<Date>,
    task: Option<TaskId>,
    member: Option<String>,
    model: Option<String>,
    engine: Option<String>,
    conversation: Option<String>,
}

struct Group {
    tally: Tally,
    task: Option<TaskId>,
    title: Option<String>,
}

pub struct Table<'a> {
    by: &'a [By],
    team: &'a Team,
    zone: TimeZone,
    /// What to call each agent. Looking that up in the team for every call would be slow.
    members: HashMap<String, String>,
    groups: HashMap<Key, Group>,
    total: Tally,
}

impl<'a> Table<'a> {
    pub fn new(by: &'a [By], team: &'a Team) -> Self {
        Self {
            by,
            team,
            zone: TimeZone::system(),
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
            member: is_by(By::Member).then(|| self.member(line.agent)),
            model: is_by(By::Model).then(|| line.model.into()),
            engine: is_by(By::Engine).then(|| line.engine.into()),
            conversation: is_by(By::Conversation).then(|| line.conversation.into()),
        };
        let group = self.groups.entry(key).or_insert_with(|| Group {
            tally: Tally::default(),
            task: task.filter(|_| is_by(By::Task) || is_by(By::Conversation)),
            title: is_by(By::Conversation).then(|| line.title.into()),
        });
        group.tally.add(line.tally);
        self.total.add(line.tally);
    }

    /// The name of the agent's member, or else the agent's own.
    fn member(&mut self, agent: &str) -> String {
        let name = || match (self.team.find(agent), agent) {
            (Some(member), _) => member.name.clone(),
            (None, "") => "built-in".into(),
            (None, agent) => agent.into(),
        };
        self.members
            .entry(agent.into())
            .or_insert_with(name)
            .clone()
    }

    /// The rows, by day and then dearest first, and their total.
    pub fn finish<'o>(self, tasks: impl Iterator<Item = &'o Outcome>) -> (Vec<Row>, Figures) {
        let titles: HashMap<_, _> = tasks.map(|task| (task.id, &task.title)).collect();
        let mut groups = Vec::from_iter(self.groups);
        groups.sort_unstable_by(|(key, one), (other_key, other)| {
            (key.day.cmp(&other_key.day))
                .then(other.tally.usd.total_cmp(&one.tally.usd))
                .then(other.tally.tokens.total().cmp(&one.tally.tokens.total()))
                .then_with(|| key.cmp(other_key))
        });
        let row = |(key, group): (Key, Group)| {
            let title = group.task.and_then(|task| titles.get(&task).copied());
            Row {
                day: key.day,
                member: key.member,
                model: key.model,
                engine: key.engine,
                task: group.task,
                conversation: key.conversation,
                title: title.cloned().or(group.title).filter(|it| !it.is_empty()),
                figures: Figures::from(&group.tally),
            }
        };
        (groups.into_iter().map(row).collect(), (&self.total).into())
    }
}
