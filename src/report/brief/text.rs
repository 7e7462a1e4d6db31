//! The brief as text.

use std::fmt;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::board::{Pull, Ticket};
use super::work::Item;
use super::{Brief, Ralph};
use crate::sys::text::{abridge, count, one_line};
use crate::task::Spend;

/// The longest that a list is shown when it asks nothing of the reader. JSON has all of it.
const MOST_LISTED: usize = 10;

impl fmt::Display for Brief {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let since = local(self.since);
        let halted = (!self.ralph.running && !self.ralph.last_error.is_empty()).then(|| {
            format!(
                "Ralph has stopped: {}\n    -> remove the cause, then: squad-oc watch --execute",
                one_line(&self.ralph.last_error)
            )
        });
        let needs = halted
            .into_iter()
            .chain(self.needs_you.iter().map(|need| need.item.to_string()));
        let under_way = self
            .in_progress
            .tasks
            .iter()
            .map(|item| item.headline(true));
        let reviews = self
            .in_progress
            .design_reviews
            .iter()
            .map(|file| format!("comms/{}", one_line(file)));
        let online = |lines: Vec<String>| {
            if self.prs.ok {
                lines
            } else {
                vec!["unavailable".into()]
            }
        };
        let ceremonies = self
            .ceremonies
            .present
            .then(|| self.ceremonies.path.clone());
        let sections = [
            ("Needs you".into(), needs.collect()),
            (
                "Ready".into(),
                self.ready.iter().map(Item::to_string).collect(),
            ),
            (
                format!("Merged since {since}"),
                self.merged.iter().map(Item::to_string).collect(),
            ),
            (
                format!("Cost of tasks active since {since}"),
                self.cost_line().into_iter().collect(),
            ),
            ("In progress".into(), shortened(under_way.chain(reviews))),
            (
                "Open PRs".into(),
                match &self.prs.error {
                    Some(error) => vec![format!("unavailable: {}", one_line(error))],
                    None => shortened(self.prs.items.iter().map(Pull::line)),
                },
            ),
            (
                "Tickets".into(),
                online(shortened(self.tickets.items.iter().map(Ticket::line))),
            ),
            (
                "Last done".into(),
                online(shortened(self.last_done.prs.iter().map(Pull::line))),
            ),
            (
                "Next".into(),
                online(self.next.iter().map(Ticket::line).collect()),
            ),
            ("Ralph".into(), self.ralph.lines()),
            ("Team".into(), self.team_lines()),
            ("Ceremonies".into(), ceremonies.into_iter().collect()),
        ];
        let written = sections.map(|(title, lines): (String, Vec<String>)| match lines[..] {
            [] => format!("{title}\n  none\n"),
            _ => format!("{title}\n  {}\n", lines.join("\n  ")),
        });
        out.write_str(&written.join("\n"))
    }
}

impl Brief {
    fn cost_line(&self) -> Option<String> {
        let cost = &self.cost;
        let spend = Spend {
            usd: cost.usd,
            unpriced_calls: cost.unpriced_calls,
            ..Spend::default()
        };
        (cost.tasks > 0).then(|| {
            format!(
                "{spend}, {} tokens, {}",
                cost.tokens,
                count(cost.tasks, "task")
            )
        })
    }

    fn team_lines(&self) -> Vec<String> {
        let team = &self.team;
        let members = team
            .members
            .iter()
            .map(|seat| format!("{} ({}, {})", seat.name, seat.role, seat.status));
        let facts = [
            ("theme", team.theme),
            ("linked to", &team.link),
            ("kept in", &team.external),
        ];
        let facts = facts
            .into_iter()
            .filter(|(_, value)| !["", "none"].contains(value));
        members
            .chain(facts.map(|(name, value)| format!("{name} {value}")))
            .collect()
    }
}

fn shortened(lines: impl Iterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<_> = lines.collect();
    if lines.len() > MOST_LISTED + 1 {
        let more = lines.split_off(MOST_LISTED).len();
        lines.push(format!("and {more} more"));
    }
    lines
}

fn local(time: Timestamp) -> String {
    TimeZone::system()
        .to_datetime(time)
        .strftime("%F %H:%M")
        .to_string()
}

/// `name (fact, fact)`, on one line whatever they hold.
fn with_facts(name: &str, facts: impl IntoIterator<Item = Option<String>>) -> String {
    let facts: Vec<_> = facts.into_iter().flatten().collect();
    let name = abridge(name, 100);
    one_line(&if facts.is_empty() {
        name
    } else {
        format!("{name} ({})", facts.join(", "))
    })
}

impl Item {
    fn headline(&self, with_state: bool) -> String {
        let reference = self
            .issue
            .map(|issue| format!("#{issue}"))
            .or(self.id.map(|id| format!("t{id}")));
        let state = self
            .state
            .filter(|_| with_state)
            .map(|state| match &self.reason {
                Some(reason) => format!("{state}: {reason}"),
                None => state.to_string(),
            });
        let facts = [
            self.pr.map(|pr| format!("PR #{pr}")),
            self.member.clone(),
            self.spent.clone(),
            state,
        ];
        with_facts(
            &format!("{} {}", reference.unwrap_or_default(), self.title),
            facts,
        )
    }
}

impl fmt::Display for Item {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let options = self.question.iter().flat_map(|question| &question.options);
        let advice = self
            .question
            .iter()
            .filter(|question| !question.recommended.is_empty());
        let mut below = (self.reason.iter().cloned())
            .chain(options.map(|option| format!("- {option}")))
            .chain(advice.map(|question| format!("recommended: {}", question.recommended)))
            .chain(self.action.iter().map(|action| format!("-> {action}")));
        out.write_str(&self.headline(false))?;
        below.try_for_each(|line| write!(out, "\n    {}", one_line(&line)))
    }
}

impl Pull {
    fn line(&self) -> String {
        let facts = [
            self.author.clone(),
            self.draft.then(|| "draft".into()),
            self.review
                .as_ref()
                .map(|review| review.to_lowercase().replace('_', " ")),
            self.merged_at.map(|at| format!("merged {}", local(at))),
        ];
        let closes = self
            .linked_issue
            .iter()
            .map(|issue| Some(format!("closes #{issue}")));
        with_facts(
            &format!("#{} {}", self.number, self.title),
            facts.into_iter().chain(closes),
        )
    }
}

impl Ticket {
    fn line(&self) -> String {
        with_facts(&format!("{} {}", self.id, self.title), [])
    }
}

impl Ralph {
    fn lines(&self) -> Vec<String> {
        let state = match (self.running, self.overnight) {
            (true, true) => "running, and paused in its overnight window",
            (true, false) => "running",
            (false, _) => "not running on this machine",
        };
        let when = self
            .last_poll
            .map(|at| format!(" {}", local(at)))
            .unwrap_or_default();
        let lines = [
            Some(state.into()),
            (!self.last_summary.is_empty())
                .then(|| format!("last poll{when}: {}", self.last_summary)),
            (!self.last_error.is_empty()).then(|| format!("last error: {}", self.last_error)),
            self.stop
                .then(|| "ralph-stop exists; delete it to let Ralph work".into()),
        ];
        lines
            .into_iter()
            .flatten()
            .map(|line: String| one_line(&line))
            .collect()
    }
}
