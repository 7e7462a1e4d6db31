//! The original Squad's `decisions/inbox/`: one small file for each decision.

use jiff::civil::Date;

use super::entry::{self, Section};
use super::source::Kind;

/// The level of an entry's heading in `decisions.md`.
const LEVEL: usize = 3;

/// An inbox file, with its headings moved to the levels that `decisions.md` uses. Left as they
/// were, a `#` title would make the entries below it read as its parts.
pub struct InboxEntry {
    is_dated: bool,
    /// From the first heading's title on.
    text: String,
}

impl InboxEntry {
    /// `None` if the text would swallow whatever came after it.
    pub fn of(path: &str, source: &str) -> Option<Self> {
        let probe = format!("{source}\n\n# end");
        if entry::sections(&probe).last()?.start < source.len() {
            return None;
        }
        let sections = entry::sections(source);
        let (lead, headed) = sections.split_first()?;
        let mut text = String::new();
        let mut top = headed.first().map_or(LEVEL, |first| first.level);
        if !lead.body.trim().is_empty() {
            let name = path.rsplit('/').next()?.trim_end_matches(".md");
            text = format!("### {}\n\n{}", super::scribe::inline(name, 200), lead.body);
            top = top.saturating_sub(1);
        }
        text.extend(headed.iter().map(|section| moved(section, top)));
        let first = Kind::Inbox.entries(&text).into_iter().nth(1);
        Some(Self {
            is_dated: first.is_some_and(|entry| entry.date.is_some()),
            text: text.trim_start_matches('#').trim().to_owned(),
        })
    }
}

fn moved(section: &Section, top: usize) -> String {
    let level = (LEVEL + section.level.saturating_sub(top)).min(6);
    format!("{} {}\n{}", "#".repeat(level), section.title, section.body)
}

/// The entries to add to `decisions`. One that is there already, as after a crash, is left out.
pub fn fold(waiting: &[InboxEntry], decisions: &str, today: Date) -> String {
    let is_new = |item: &&InboxEntry| {
        !item.text.is_empty() && !decisions.contains(&format!(" {}\n", item.text))
    };
    let entries = waiting.iter().filter(is_new).map(|item| {
        if item.is_dated {
            format!("### {}\n\n", item.text)
        } else {
            format!("### {today} — {}\n\n", item.text)
        }
    });
    entries.collect()
}
