//! Who may give orders, and so which words on GitHub may reach a prompt. Pure.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Options;
use super::options::member_in;
use super::question::is_question;
use super::status_comment::is_status;
use super::vouching::Vouched;
use crate::github::text::visible;
use crate::github::{Actor, Discussion, Event, Issue, Review, Verdict, Written};
use crate::sys::{ids, text};

/// Of one issue or pull request, the newest this many comments and reviews count.
const MAX_REMARKS: usize = 200;

pub struct Trust<'a> {
    /// Whether each login has write access.
    pub writers: &'a BTreeMap<String, bool>,
    pub bots: &'a [String],
}

/// Something that a task must take in once.
#[derive(Debug, Clone)]
pub struct Said {
    pub key: String,
    /// `None` for a label, which only says "go on".
    pub words: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Orders {
    /// The title and body, or why the issue may not be worked.
    pub text: Result<(String, String), String>,
    /// Starts with the issue's own text, if that may be used.
    pub said: Vec<Said>,
    /// The key of a maintainer's retry label, while the label is on.
    pub retry: Option<String>,
    /// The trigger labels that are on, other than by our own doing.
    pub triggers: Vec<String>,
    /// The member that a person's label names.
    pub member: Option<String>,
    pub withheld: Vec<String>,
    pub approved: bool,
    /// A maintainer whose request for changes stands.
    pub objector: Option<String>,
}

impl Trust<'_> {
    pub fn writes(&self, actor: Option<&Actor>) -> bool {
        actor.is_some_and(|actor| self.writers.get(&actor.login()) == Some(&true))
    }

    fn is_heeded(&self, actor: Option<&Actor>) -> bool {
        let is_named = |login: String| {
            let name = login.strip_suffix("[bot]");
            name.is_some_and(|name| {
                self.bots
                    .iter()
                    .any(|bot| bot.trim_end_matches("[bot]").eq_ignore_ascii_case(name))
            })
        };
        self.writes(actor) || actor.is_some_and(|actor| is_named(actor.login()))
    }

    fn heeds(&self, text: &Written) -> bool {
        self.is_heeded(text.author.as_ref())
            && (text.last_edited_at.is_none() || self.is_heeded(text.editor.as_ref()))
    }
}

pub fn name_of(actor: Option<&Actor>) -> String {
    actor.map_or("a deleted account".into(), Actor::login)
}

fn key(of: impl AsRef<[u8]>) -> String {
    ids::digest(of, 8)
}

fn label_key(event: &Event) -> String {
    key(format!(
        "{} {:?}",
        event.created_at,
        event.label.as_ref().map(|label| &label.name)
    ))
}

impl Orders {
    /// `ours` are the labels that some Ralph has put on the issue.
    pub fn read(
        issue: &Issue,
        discussion: Option<&Discussion>,
        ours: &[String],
        trust: &Trust,
        options: &Options,
    ) -> Self {
        let standing = standing_labels(issue, ours);
        let triggers = || {
            standing
                .iter()
                .filter(|(name, _)| options.scope.is_trigger(name))
        };
        let vouching: Vec<&Event> = triggers()
            .filter_map(|(_, event)| *event)
            .filter(|event| trust.writes(event.actor.as_ref()))
            .collect();
        let vouched = Vouched::by(&vouching, issue, trust, &options.scope);
        let retry = standing
            .iter()
            .find(|(name, _)| *name == options.retry_label)
            .and_then(|(_, event)| *event);
        let members = standing.iter().filter_map(|(name, event)| {
            Some((event.map(|event| event.created_at), member_in(name)?))
        });
        let mut orders = Self {
            text: text_of(issue, vouched.text, trust, options.scope.trigger()),
            said: Vec::new(),
            retry: retry
                .filter(|event| trust.is_heeded(event.actor.as_ref()))
                .map(label_key),
            triggers: triggers().map(|(name, _)| (*name).to_owned()).collect(),
            member: members.max().map(|(_, member)| member.to_owned()),
            withheld: Vec::new(),
            approved: false,
            objector: None,
        };
        match &orders.text {
            Ok((title, body)) => {
                let words = format!("The issue now reads:\n{title}\n\n{body}");
                orders.said.push(Said {
                    key: key(&words),
                    words: Some(words),
                });
            }
            Err(_) => orders.withheld.push("the issue's present text".into()),
        }
        for comment in newest(&issue.comments) {
            let words = visible(&comment.text.body);
            orders.take(&comment.text, words, vouched.comments, trust);
        }
        if let Some(discussion) = discussion {
            orders.take_discussion(discussion, trust);
        }
        let labels = vouching
            .into_iter()
            .map(label_key)
            .chain(orders.retry.clone());
        orders
            .said
            .extend(labels.map(|key| Said { key, words: None }));
        orders
    }

    /// An outsider's words count only if they have not changed since a maintainer's label.
    fn take(&mut self, text: &Written, words: String, vouched: Option<Timestamp>, trust: &Trust) {
        if words.is_empty() || is_status(text) || is_question(text) {
            return;
        }
        let (author, written) = (
            name_of(text.author.as_ref()),
            text.last_edited_at.unwrap_or(text.created_at),
        );
        let standing = if trust.heeds(text) {
            "a maintainer"
        } else if vouched.is_some_and(|label| written < label) {
            "not a maintainer"
        } else {
            let entry = format!("what {author} wrote");
            let is_person = text.author.as_ref().is_none_or(Actor::is_user);
            self.withheld
                .extend((is_person && !self.withheld.contains(&entry)).then_some(entry));
            return;
        };
        let key = key(&text.node);
        self.said.push(Said {
            key,
            words: Some(format!("{author} ({standing}) wrote:\n{words}")),
        });
    }

    fn take_discussion(&mut self, discussion: &Discussion, trust: &Trust) {
        for comment in newest(&discussion.comments) {
            self.take(&comment.text, visible(&comment.text.body), None, trust);
        }
        let mut verdicts = BTreeMap::new();
        for review in newest(&discussion.reviews)
            .iter()
            .filter(|review| review.state != Verdict::Void)
        {
            self.take(&review.text, words_of(review), None, trust);
            if review.state != Verdict::Commented && trust.heeds(&review.text) {
                verdicts.insert(name_of(review.text.author.as_ref()), review.state);
            }
        }
        self.approved = verdicts
            .values()
            .any(|verdict| *verdict == Verdict::Approved);
        self.objector = verdicts
            .into_iter()
            .find(|(_, verdict)| *verdict != Verdict::Approved)
            .map(|(login, _)| login);
    }
}

fn newest<T>(all: &[T]) -> &[T] {
    &all[all.len().saturating_sub(MAX_REMARKS)..]
}

/// Each label that is on, with the event that last applied it. We apply a label only once, and first.
fn standing_labels<'a>(issue: &'a Issue, ours: &[String]) -> Vec<(&'a str, Option<&'a Event>)> {
    let standing = issue.labels.iter().filter_map(|label| {
        let is_same = |event: &&Event| {
            event
                .label
                .as_ref()
                .is_some_and(|applied| applied.name == label.name)
        };
        let is_ours = ours.iter().any(|own| own.eq_ignore_ascii_case(&label.name));
        let last = issue
            .events
            .iter()
            .filter(is_same)
            .skip(usize::from(is_ours))
            .last();
        (!is_ours || last.is_some()).then_some((label.name.as_str(), last))
    });
    standing.collect()
}

fn text_of(
    issue: &Issue,
    vouched: Option<Timestamp>,
    trust: &Trust,
    label: &str,
) -> Result<(String, String), String> {
    let text = &issue.text;
    let renamed = issue.events.iter().rfind(|event| event.label.is_none());
    let edits = [
        text.last_edited_at.map(|at| (at, text.editor.as_ref())),
        renamed.map(|event| (event.created_at, event.actor.as_ref())),
    ];
    let mut edits = edits.iter().flatten();
    let by_writers =
        trust.writes(text.author.as_ref()) && edits.clone().all(|(_, by)| trust.writes(*by));
    // An edit in the label's own second may have come after it.
    if by_writers || vouched.is_some_and(|label| edits.all(|(at, _)| *at < label)) {
        let title = Some(text::one_line(&visible(&issue.title))).filter(|title| !title.is_empty());
        return Ok((
            title.unwrap_or_else(|| format!("Issue {}", issue.number)),
            visible(&text.body),
        ));
    }
    let cause = match vouched {
        Some(_) => "it was edited after it was labelled".into(),
        None if trust.writes(text.author.as_ref()) => {
            "it was edited by someone without write access".into()
        }
        None => format!(
            "{} has no write access, and no maintainer labelled it",
            name_of(text.author.as_ref())
        ),
    };
    Err(format!(
        "{cause}; read it, then apply the `{label}` label anew"
    ))
}

/// An approval asks for nothing, whatever else it says.
fn words_of(review: &Review) -> String {
    if review.state == Verdict::Approved {
        return String::new();
    }
    let notes = review.notes.iter().map(|note| {
        let line = note.line.map(|line| format!(":{line}")).unwrap_or_default();
        format!("{}{line}: {}", note.path, visible(&note.body))
    });
    let parts: Vec<_> = std::iter::once(visible(&review.text.body))
        .chain(notes)
        .collect();
    parts.join("\n").trim().to_owned()
}
