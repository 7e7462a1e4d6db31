//! `routing.md`: who takes which work.

use super::markdown::{self, words};
use super::{Member, Team};

#[derive(Debug, Clone)]
pub struct Route {
    /// `None` when the rules do not settle it.
    pub member: Option<Member>,
    pub reason: String,
}

pub struct Rules<'a> {
    rules: Vec<(&'a Member, Vec<String>)>,
}

impl<'a> Rules<'a> {
    pub fn parse(source: &str, team: &'a Team) -> Self {
        let rows = markdown::tables(source)
            .into_iter()
            .flat_map(|table| table.rows);
        let rules = rows.filter_map(|row| {
            let keywords = words(row.text(Some(0))).chain(words(row.text(Some(2))));
            Some((team.find(row.text(Some(1)))?, keywords.collect()))
        });
        Self {
            rules: rules.collect(),
        }
    }

    pub fn route(&self, text: &str) -> Route {
        let text: Vec<String> = words(text).collect();
        let mut hits = self
            .rules
            .iter()
            .filter(|(_, keys)| keys.iter().any(|key| text.contains(key)));
        match (hits.next(), hits.next()) {
            (Some((member, _)), None) => Route {
                member: Some((*member).clone()),
                reason: "routing.md matches".into(),
            },
            _ => Route {
                member: None,
                reason: "routing.md does not settle it".into(),
            },
        }
    }
}
