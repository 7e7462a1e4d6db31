//! The part of a prompt that carries the team's memory.

use super::index::{self, Found, Search};
use super::passage::Passage;
use super::source::LogFile;
use crate::error::Result;
use crate::sys::text;
use crate::team::{Member, Project};

const RULES_HEADING: &str = "### Standing rules\n\n";
const MATCHES_HEADING: &str = "### Decisions and lessons that may bear on this\n\n";
const MAX_MATCHES: usize = 20;
/// A passage cut shorter than this would say too little.
const MIN_QUOTE_BYTES: usize = 300;

/// Markdown of at most `budget_bytes`: the standing rules, then what best matches `query`.
/// Empty if there is neither.
pub fn relevant(
    project: &Project,
    member: Option<&Member>,
    query: &str,
    base_logs: &[LogFile],
    budget_bytes: usize,
) -> Result<String> {
    let search = Search {
        query,
        member,
        base_logs,
        limit: MAX_MATCHES,
    };
    let found = index::find(&project.team_dir()?, &search)?;
    Ok(render(&found, budget_bytes))
}

fn render(found: &Found, budget: usize) -> String {
    let (mut markdown, left_out) = section(RULES_HEADING, &found.standing, budget);
    if left_out > 0 {
        // Not all can be shown, so leave the task's own decisions some room, and say so.
        let (rules, left_out) = section(RULES_HEADING, &found.standing, budget / 3 * 2);
        let notice = format!("Standing rules that did not fit: {left_out}. See decisions.md.\n\n");
        markdown = rules;
        if markdown.len() + notice.len() <= budget {
            markdown += &notice;
        }
    }
    let room = budget - markdown.len();
    markdown + &section(MATCHES_HEADING, &found.matches, room).0
}

/// As many of `passages` as fit, and the number that did not fit whole.
fn section(heading: &str, passages: &[Passage], budget: usize) -> (String, usize) {
    let mut markdown = heading.to_owned();
    let mut left_out = 0;
    for passage in passages {
        let quote = quote(passage);
        let room = budget.saturating_sub(markdown.len());
        if quote.len() <= room {
            markdown += &quote;
            continue;
        }
        left_out += 1;
        if room >= MIN_QUOTE_BYTES {
            let ending = "…\n\n";
            markdown += text::head(&quote, room - ending.len());
            markdown += ending;
        }
    }
    if markdown == heading {
        markdown.clear();
    }
    (markdown, left_out)
}

/// A block quote, so that no heading or code fence in it can reshape the prompt.
fn quote(passage: &Passage) -> String {
    let place = text::one_line(&format!("{} ({})", passage.title, passage.path));
    let lines = std::iter::once(place.as_str()).chain(passage.text.lines());
    lines.map(|line| format!("> {line}\n")).collect::<String>() + "\n"
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::{passage::passages, source::Kind};
    use super::*;

    proptest! {
        #![proptest_config(crate::sys::seeded(256))]

        #[test]
        fn the_budget_holds_and_nothing_escapes_its_quote(
            source in "((## Standing rules|### é|```|[a-zé🙂 ]{0,300})\n){0,16}",
            budget in 0..3000usize,
        ) {
            let all = passages("decisions.md", Kind::Decisions, &source);
            let (standing, matches) = all.into_iter().partition(|passage| passage.standing);
            let markdown = render(&Found { standing, matches }, budget);
            prop_assert!(markdown.len() <= budget);
            let ours = [RULES_HEADING.trim(), MATCHES_HEADING.trim(), "Standing rules that", ">", "…"];
            for line in markdown.lines().filter(|line| !line.is_empty()) {
                prop_assert!(ours.iter().any(|start| line.starts_with(start)), "{line}");
            }
        }
    }
}
