//! What a heading, and the fields below it, say about the text that follows.

use jiff::civil::Date;

use crate::team::markdown::{is_among, words};

/// Headings that divide one entry.
const PARTS: &str = "action alternatives and background benefits changed changes consequences \
    considered context decision details follow impact implementation implications items motivation \
    next notes offs options outcome problem rationale reasoning recommendation references related \
    result risks scope solution status steps summary trade tradeoffs up verification what why";

/// Last words of headings that gather entries.
const GROUPS: &str = "archive decisions directives governance learnings rules template updates";

/// Fields that only the top of an entry has.
const ATTRIBUTION: [&str; 7] = [
    "author",
    "by",
    "date",
    "decided by",
    "owner",
    "proposed by",
    "status",
];

/// The first `YYYY-MM-DD` in `text`.
pub fn date_in(text: &str) -> Option<Date> {
    let starts = text.match_indices('-');
    let mut candidates = starts.filter_map(|(dash, _)| text.get(dash.checked_sub(4)?..dash + 6));
    candidates.find_map(|candidate| candidate.parse().ok())
}

/// Lines such as `- **Status:** accepted`, as a lower-case name and a value.
pub fn fields(text: &str) -> impl Iterator<Item = (String, &str)> {
    text.lines().filter_map(|line| {
        let (name, value) = line.split_once(':')?;
        let name = name.trim_matches([' ', '\u{a0}', '\t', '-', '*', '_', '>']);
        let value = value.trim_matches([' ', '\u{a0}', '\t', '*', '_']);
        (name.len() <= 16).then(|| (name.to_lowercase(), value))
    })
}

pub fn is_attributed(text: &str) -> bool {
    let top = text.trim_start().lines().take(4);
    top.flat_map(fields)
        .any(|(name, _)| ATTRIBUTION.contains(&name.as_str()))
}

/// Whether the title alone shows that an entry starts here.
pub fn opens_entry(title: &str) -> bool {
    let mut words = words(title);
    let labelled = match (words.next(), words.next()) {
        (Some(first), Some(_)) if first == "decision" => title.contains([':', '—']),
        (Some(first), Some(second)) => {
            is_among("adr d dec", &first) && second.starts_with(|c: char| c.is_ascii_digit())
        }
        _ => false,
    };
    labelled || date_in(title).is_some() || is_sample(title)
}

pub fn is_part(title: &str) -> bool {
    let words: Vec<_> = words(title).collect();
    !words.is_empty() && words.iter().all(|word| is_among(PARTS, word)) && !opens_entry(title)
}

/// `Active Decisions`, `Archived 2026-03-01`, or a date alone.
pub fn is_group(title: &str) -> bool {
    let words = words_without_numbers(title);
    match words.as_slice() {
        [] => date_in(title).is_some(),
        [first] | [first, _] if first == "archived" => true,
        [.., last] => words.len() <= 3 && is_among(GROUPS, last) && !opens_entry(title),
    }
}

fn words_without_numbers(title: &str) -> Vec<String> {
    Vec::from_iter(words(title).filter(|word| word.starts_with(char::is_alphabetic)))
}

/// The template and the example that a new `decisions.md` holds.
pub fn is_sample(title: &str) -> bool {
    let title = title.to_lowercase();
    title
        .trim_start_matches(['[', '{', '<'])
        .starts_with("yyyy-mm-dd")
        || title.starts_with("(example)")
}

/// `Standing rules`, or `User directive` as the original Squad calls them.
pub fn names_standing(title: &str) -> bool {
    let words = words_without_numbers(title);
    let is_directive = |word: &str| is_among("directive directives", word);
    let label = words.first().filter(|first| is_directive(first));
    label.is_some_and(|label| {
        words.len() == 1 || title.to_lowercase().contains(&format!("{label}:"))
    }) || words.windows(2).any(|pair| {
        pair[0] == "standing" && is_among("rule rules", &pair[1])
            || is_among("standing team user", &pair[0]) && is_directive(&pair[1])
    })
}

pub fn names_superseded(title: &str) -> bool {
    let is_stamped = title.contains("SUPERSEDED");
    let title = title.to_lowercase();
    is_stamped
        || title.contains("[superseded")
        || title.contains("(superseded")
        || matches!(title.as_str(), "superseded" | "superseded decisions")
        || title.starts_with("~~") && title.ends_with("~~")
}
