//! How far maintainers' labels vouch for what outsiders have written. Pure.
//!
//! Under a maintainer's token, only its record tells Ralph's member label from theirs, and a record
//! can be lost. But Ralph's is always an issue's first member label, and comes after the moment at
//! which the issue could be taken. So the first member label vouches only up to that moment.

use jiff::Timestamp;

use super::authority::Trust;
use super::options::{Scope, member_in};
use crate::github::{Event, Issue};

/// What was written before these times counts.
pub struct Vouched {
    pub text: Option<Timestamp>,
    pub comments: Option<Timestamp>,
}

impl Vouched {
    /// `labels` are the maintainers' trigger labels that are on.
    pub fn by(labels: &[&Event], issue: &Issue, trust: &Trust, scope: &Scope) -> Self {
        let applied = || {
            let events = issue.events.iter();
            events.filter_map(|event| Some((event, event.label.as_ref()?.name.as_str())))
        };
        let first_member = applied().find(|(_, name)| member_in(name).is_some());
        let until = |takeable: Option<Timestamp>| {
            let times = labels.iter().map(|label| match (first_member, takeable) {
                (Some((first, _)), Some(at)) if std::ptr::eq(first, *label) => at,
                _ => label.created_at,
            });
            times.max()
        };
        let by_writers = || applied().filter(|(event, _)| trust.writes(event.actor.as_ref()));
        let in_any_scope = if trust.writes(issue.text.author.as_ref()) {
            Some(issue.text.created_at)
        } else {
            by_writers().next().map(|(event, _)| event.created_at)
        };
        // Talk between a label such as `bug` and the order is usual, and is marked as an outsider's.
        let in_this_scope = if scope.is_default() {
            let trigger = by_writers().find(|(_, name)| scope.is_trigger(name));
            trigger.map(|(event, _)| event.created_at)
        } else {
            in_any_scope
        };
        Self {
            text: until(in_any_scope),
            comments: until(in_this_scope),
        }
    }
}
